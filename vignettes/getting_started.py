"""From a column of data to a unimodal density, its uncertainty and a report."""

from _page import Page

page = Page(__file__, "Getting started")
page.text("""
    The lengths of 141 North American rivers (World Almanac 1975) have one peak and a long right tail. An
    ordinary kernel density estimate (KDE) narrow enough for the peak puts a bump on every long river. The default
    kernels widen along the tail instead.
    """)

page.heading("Fit")
with page.shown():
    import shapedens as sd

    miles = sd.datasets.load("rivers")["miles"]
    fit = sd.fit_shape_constrained(miles, constraint="unimodal")
    print("kernel widths at 300 and 3000 miles:", fit.bandwidth_at([300, 3000]).round())
    ax = fit.plot()
page.figure(ax, "The estimate has one peak, and keeps the tail.")

with page.shown():
    print(fit.summary())

page.heading("Use it as a distribution")
with page.shown():
    print("density at 500 miles:", round(fit.pdf(500), 5))
    print("share under 1000 miles:", round(fit.cdf(1000), 3))
    print("quartiles:", fit.ppf([0.25, 0.5, 0.75]).round())
    print("three draws:", fit.rvs(3, rng=1).round())

page.heading("Sharpening at work")
page.text("""
    Where the kernels alone do not give the shape, the data are *sharpened*: moved as little as they can be until
    their estimate has it. The velocities of 82 galaxies fall in three clusters, but their kernel estimate has more
    peaks than that.
    """)
with page.shown():
    galaxies = sd.fit_shape_constrained(sd.datasets.load("galaxies")["velocity"], constraint=sd.Modes(3))
    print(f"modes: {len(galaxies.unsharpened.modes)} before sharpening, {len(galaxies.modes)} after")
    print(galaxies.to_frame().nlargest(3, "shift")[["x", "sharpened"]].round())
    ax = galaxies.plot()
page.figure(ax, "Small moves take away the extra peaks.")

page.text("""
    A number or a rule as `bandwidth` gives kernels of one width, as in Wolters (2009). Each long river is then a
    peak until it is pulled in, which shortens the tail.
    """)
with page.shown():
    fixed = sd.fit_shape_constrained(miles, bandwidth="SJ")
    print(f"modes: {len(fixed.unsharpened.modes)} before sharpening, {len(fixed.modes)} after")
    print(f"the longest river moves from {miles.max():.0f} to {fixed.sharpened.max():.0f}")

page.heading("How sure is it?")
with page.shown():
    band = fit.confidence_band(level=0.95, rng=1)
    low, high = fit.mode_interval(rng=1)
    print(f"mode {fit.mode:.0f}, 95% interval {low:.0f} to {high:.0f}")
    print(fit.conf_int(quantile=[0.5, 0.9], exceedance=1000, rng=1).round(2).drop(columns="note"))
    ax = fit.plot(band=band)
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
    print(f"all months alike: p = {by_month.compare(rng=1).pvalue:.3f}")
    ax = by_month.plot()
page.figure(ax, "Wind speed in New York by month, 1973 (Chambers, Cleveland, Kleiner and Tukey 1983).")

page.heading("Report")
page.text("""
    `fit.report("rivers.pdf")` writes all of this, with the method in words, as a PDF. The suffix `.html`
    gives one self-contained page, and `.docx` a Word file. From a shell:

    ```sh
    shapedens report air.csv --formula "wind ~ month" -o wind.pdf
    ```

    Next: [choosing a constraint and a method](choosing.md).
    """)
page.write()
