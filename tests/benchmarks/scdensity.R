# Times the installed scdensity. Each input line is: method, constraints joined by commas, bandwidth and x, with spaces between.
# Each output line is: seconds,ISE to the ordinary KDE (NA where scdensity stops with an error).
suppressMessages(library(scdensity))
invisible(for (i in 1:3) scdensity(qt(ppoints(30), 2), bw = 0.3, constraint = "unimodal"))  # warm up

for (line in readLines(file("stdin"))) {
  fields <- strsplit(line, " ")[[1]]
  h <- as.numeric(fields[3])
  x <- as.numeric(fields[-(1:3)])
  constraint <- strsplit(fields[2], ",")[[1]]
  start <- Sys.time()
  fit <- tryCatch(
    suppressWarnings(scdensity(x, bw = h, constraint = constraint, method = fields[1])),
    error = function(e) NULL
  )
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  if (is.null(fit)) {
    cat("NA,NA\n")
  } else {
    kde <- sapply(fit$x, function(t) mean(dnorm(t, x, h)))
    cat(seconds, ",", sum((fit$y - kde)^2) * diff(fit$x[1:2]), "\n", sep = "")
  }
}
