"""A cluster sample of schools, paired visits, and ages with delayed entry."""

from _page import Page

page = Page(__file__, "Clusters and delayed entry")
page.text("""
    An interval that ignores how the rows were sampled can be far too narrow, or lie in the wrong place. The rules are
    in [Surveys and cohorts](../surveys.md).
    """)

page.heading("Schools in sampled districts")
page.text("""
    California's Department of Education scored every school in 15 districts that were drawn at random. Schools in one
    district are alike, so the 183 rows say much less than 183 independent ones would.
    """)
with page.shown():
    import shapedens as sd

    schools = sd.datasets.load("schools")
    naive = sd.fit_shape_constrained(schools, formula="score")
    fit = sd.fit_shape_constrained(schools, formula="score", cluster="district", weights="weight")
    for each in naive, fit:
        print(each.conf_int(rng=1).loc[0, ["estimate", "lower", "upper"]].astype(float).round().tolist())
    ax = fit.plot(band=True)
page.figure(ax, "The band allows for the districts.")
page.text("""
    The mean of all California's schools is 664.7. The first interval misses it, and the second holds it.

    Groups are domains of the one design. A district has schools of several types, which makes their differences
    surer than their separate intervals suggest.
    """)
with page.shown():
    types = sd.fit_shape_constrained(schools, formula="score ~ type", cluster="district", weights="weight")
    differences = types.compare("E", rng=1).conf_int(exceedance=600, rng=1)
    print(differences[["group", "estimate", "lower", "upper"]].round(2))

page.heading("Ages in a retirement home")
page.text("""
    A woman is in these data only if she lived to enter the home. Leaving that out makes lives look longer.
    """)
with page.shown():
    women = sd.datasets.load("channing")
    ignored = sd.fit_shape_constrained(women, formula="Surv(exit / 12, died)")
    fit = sd.fit_shape_constrained(women, formula="Surv(entry / 12, exit / 12, died)")
    print(f"median age at death: {fit.median():.1f}, or {ignored.median():.1f} if entry is ignored")
    print(fit.conf_int(quantile=0.5, restricted_mean=90, rng=1)[["statistic", "estimate", "lower", "upper"]].round(1))
    ax = fit.plot()
page.figure(ax, "The density is conditional on reaching 61, the age of the youngest entrant.")
page.text("The restricted mean is the expected age at death, with any age above 90 counted as 90.")
page.write()
