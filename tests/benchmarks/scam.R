# Reads a sample a line, x and then y. Writes the seconds of scam's increasing fit, and its curve on a grid.
suppressMessages(library(scam))
grid <- data.frame(x = seq(0.02, 0.98, length = 97))
for (line in readLines("stdin")) {
  table <- as.data.frame(matrix(scan(text = line, quiet = TRUE), ncol = 2, dimnames = list(NULL, c("x", "y"))))
  began <- proc.time()
  fit <- try(scam(y ~ s(x, bs = "mpi"), data = table), silent = TRUE)
  seconds <- (proc.time() - began)[["elapsed"]]
  cat(if (inherits(fit, "try-error")) rep(NaN, 98) else c(seconds, predict(fit, grid)), "\n")
}
