# Densities from logspline and locfit at their defaults, for accuracy.py.
# Reads and writes doubles: each job is n, the number of samples, the grid's length, the grid and the samples.
# For each peer, it gives the heights on the grid for each sample, NaN if the fit failed, and then the seconds of fitting.
suppressMessages({ library(logspline); library(locfit) })
paths <- commandArgs(TRUE)
jobs <- file(paths[1], "rb")
results <- file(paths[2], "wb")
peers <- list(
  list(fit = logspline, density = function(fit, grid) dlogspline(grid, fit)),
  list(fit = function(x) locfit(~ lp(x)), density = function(fit, grid) predict(fit, grid))
)
while (length(sizes <- readBin(jobs, "double", 3))) {
  grid <- readBin(jobs, "double", sizes[3])
  samples <- asplit(matrix(readBin(jobs, "double", sizes[1] * sizes[2]), sizes[1]), 2)
  for (peer in peers) {
    seconds <- system.time(
      fits <- lapply(samples, function(x) try(suppressWarnings(peer$fit(as.vector(x))), silent = TRUE)),
      gcFirst = FALSE
    )[["user.self"]]
    for (fit in fits) {
      heights <- tryCatch(suppressWarnings(peer$density(fit, grid)), error = function(e) NaN * grid)
      writeBin(as.double(heights), results)
    }
    writeBin(seconds, results)
  }
}
close(results)
