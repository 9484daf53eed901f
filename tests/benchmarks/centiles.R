# Centiles of R's gamlss or qgam, for tests.benchmarks.centiles: Rscript centiles.R peer folder
# Each k.train (x, y) and k.at (x) give k.csv, which has the centiles and the fit's CPU seconds. A failure gives none.
peer <- commandArgs(TRUE)[1]
setwd(commandArgs(TRUE)[2])
levels <- c(0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
suppressMessages(library(peer, character.only = TRUE))

with_gamlss <- function() {
  law <<- if (min(train$y) > 0) "BCTo" else "SHASHo"
  seconds <- system.time(fit <- gamlss(y ~ pb(x), ~pb(x), ~pb(x), family = law, data = train), FALSE)
  found <- predictAll(fit, newdata = at, data = train)
  cbind(units[["y"]] * sapply(levels, get(paste0("q", law)), found$mu, found$sigma, found$nu, found$tau), seconds[["user.self"]])
}

with_qgam <- function() {
  k <- min(20, length(unique(train$x)) - 1)
  model <- lapply(sprintf(c("y ~ s(x, k = %d)", "~ s(x, k = %d)"), c(k, min(k, 10))), as.formula)
  seconds <- system.time(fit <- mqgam(model, train, levels), FALSE)
  centiles <- sapply(levels, function(level) qdo(fit, level, predict, newdata = at)[seq_len(nrow(at))])
  cbind(units[["y"]] * centiles, seconds[["user.self"]])
}

for (job in sub(".train", "", Sys.glob("*.train"))) {
  train <- read.csv(paste0(job, ".train"))
  at <- read.csv(paste0(job, ".at"))
  units <- sapply(train, sd) # both fail more often in large units
  train <- as.data.frame(scale(train, FALSE, units))
  at$x <- at$x / units[["x"]]
  # qgam can run for many minutes, so each fit gets a process that is stopped after 15 s.
  child <- parallel::mcparallel(write.csv(get(paste0("with_", peer))(), paste0(job, ".csv"), row.names = FALSE))
  if (is.null(parallel::mccollect(child, wait = FALSE, timeout = 15))) tools::pskill(child$pid, tools::SIGKILL)
}
