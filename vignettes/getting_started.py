"""From a column of data to a unimodal density, its uncertainty and a report."""

from _page import Page

page = Page(__file__, "Getting started")
page.text("""
    The lengths of 141 North American rivers (World Almanac 1975) have one peak and a long right tail. An
    ordinary kernel density estimate (KDE) narrow enough for the peak puts a bump on every long river.
    """)

page.heading("Fit")
with page.shown():
    import shapedens as sd

    miles = sd.datasets.load("rivers")["miles"]
    fit = sd.fit_shape_constrained(miles, constraint="unimodal")
    check = fit.check_unimodality()
    print(f"modes: {len(check.unsharpened_modes)} in the KDE, {len(check.modes)} in the fit")
    ax = fit.plot()
page.figure(ax, "The fit is the KDE of slightly moved data. The points move as little as one mode allows.")

with page.shown():
    print(fit.summary())

page.heading("Use it as a distribution")
with page.shown():
    print("density at 500 miles:", round(fit.pdf(500), 5))
    print("share under 1000 miles:", round(fit.cdf(1000), 3))
    print("quartiles:", fit.ppf([0.25, 0.5, 0.75]).round())
    print("three draws:", fit.rvs(3, rng=1).round())

page.heading("Mind the tail")
page.text("""
    A lone far point is a mode of its own until it is pulled in, so sharpening shortens a sparse tail. If the
    tail matters, impose the shape on the logarithm. The answers stay in miles.
    """)
with page.shown():
    print(fit.to_frame().nlargest(3, "x")[["x", "sharpened"]].round())
    of_logs = sd.fit_shape_constrained(miles, transform="log")
    print(f"99th percentile: sample {miles.quantile(0.99):.0f}, fit {fit.ppf(0.99):.0f}")
    print(f"with transform='log': {of_logs.ppf(0.99):.0f}")

page.heading("How sure is it?")
with page.shown():
    band = fit.confidence_band(level=0.95, rng=1)
    low, high = fit.mode_interval(rng=1)
    print(f"mode {fit.mode:.0f}, 95% interval {low:.0f} to {high:.0f}")
    ax = band.plot()
page.figure(ax, "A simultaneous 95% band for the true density.")

page.text("""
    A fit has the shape that was asked for, whether or not the population does. Test the shape before you
    rely on it. The eruptions of Old Faithful (Azzalini and Bowman 1990) come in two kinds.
    """)
with page.shown():
    eruptions = sd.datasets.load("faithful")["eruptions"]
    print(f"rivers: p = {sd.unimodality_test(miles, rng=1).pvalue:.3f}")
    print(f"eruptions: p = {sd.unimodality_test(eruptions, rng=1).pvalue:.3f}")

page.heading("Groups")
with page.shown():
    air = sd.datasets.load("airquality")
    by_month = sd.fit_shape_constrained(air, formula="wind ~ month")
    print({month: round(one.mode, 1) for month, one in by_month.items()})
    ax = by_month.plot()
page.figure(ax, "Wind speed in New York by month, 1973 (Chambers, Cleveland, Kleiner and Tukey 1983).")

page.heading("Report")
page.text("""
    `fit.report("rivers.pdf")` writes all of this, with the method in words, as a PDF. The suffix `.html`
    gives one self-contained page. From a shell:

    ```sh
    shapedens report air.csv --formula "wind ~ month" -o wind.pdf
    ```

    Next: [choosing a constraint and a method](choosing.md).
    """)
page.write()
