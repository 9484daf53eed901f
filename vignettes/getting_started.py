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
    their estimate has it. The yearly rainfall of 70 US cities has a bump of desert cities, which one peak irons out.
    """)
with page.shown():
    rain = sd.fit_shape_constrained(sd.datasets.load("precip")["inches"], constraint="unimodal")
    check = rain.check_unimodality()
    print(f"modes: {len(check.unsharpened_modes)} before sharpening, {len(check.modes)} after")
    print(rain.to_frame().nlargest(3, "shift")[["x", "sharpened"]].round(1))
    ax = rain.plot()
page.figure(ax, "A few cities move by a few inches, and the dip becomes a shoulder.")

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
