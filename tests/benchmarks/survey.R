# Standard errors and times of R's survey, for tests.benchmarks.surveys: Rscript survey.R folder
suppressMessages(library(survey))
data(api)
data(nhanes)
folder <- commandArgs(TRUE)[1]
options(survey.lonely.psu = "fail")

tables <- list(
  apistrat = with(apistrat, data.frame(y = api00, w = pw, cluster = snum, stratum = stype, domain = sch.wide)),
  apiclus1 = with(apiclus1, data.frame(y = api00, w = pw, cluster = dnum, stratum = 1, domain = stype)),
  apiclus2 = with(apiclus2, data.frame(y = api00, w = pw, cluster = dnum, stratum = 1, domain = stype)),
  nhanes = na.omit(with(nhanes, data.frame(
    y = HI_CHOL, w = WTMEC2YR, cluster = SDMVPSU, stratum = SDMVSTRA, domain = agecat
  )))
)

figures <- function(design, name, domain) {
  y <- design$variables$y
  row <- function(statistic, at, error) data.frame(name, domain, statistic, at, error = c(error), df = degf(design))
  rows <- row("mean", NA, SE(svymean(~y, design)))
  for (at in if (name == "nhanes") 0 else c(600, 650, 700)) {
    design$variables$above <- as.numeric(y > at)
    rows <- rbind(rows, row("exceedance", at, SE(svymean(~above, design))))
  }
  quartiles <- c(0.25, 0.5, 0.75)
  if (name == "nhanes") rows else rbind(rows, row("quantile", quartiles, SE(svyquantile(~y, design, quartiles))))
}

as_design <- function(table) svydesign(~cluster, strata = ~stratum, weights = ~w, data = table, nest = TRUE)

found <- NULL
for (name in names(tables)) {
  write.csv(tables[[name]], file.path(folder, paste0(name, ".csv")), row.names = FALSE)
  design <- as_design(tables[[name]])
  found <- rbind(found, figures(design, name, "all"))
  for (level in levels(design$variables$domain)) found <- rbind(found, figures(subset(design, domain == level), name, level))
}
write.csv(found, file.path(folder, "errors.csv"), row.names = FALSE)

design <- as_design(read.csv(file.path(folder, "large.csv")))
cat(min(replicate(3, system.time(svyquantile(~y, design, c(0.25, 0.5, 0.75)))[["elapsed"]])))
