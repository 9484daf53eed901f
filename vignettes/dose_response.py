"""Regression under a shape: a dose and its response, spending that levels off, and groups."""

from _page import Page

page = Page(__file__, "Curves with a shape")
page.text("""
    Batches of about 50 insects were given six doses of rotenone, one of them none (Finney 1971). A logit model
    would assume the curve's form; here it is only assumed to be smooth and monotone.
    """)

page.heading("An assay")
with page.shown():
    import shapedens as sd

    assay = sd.datasets.load("rotenone")
    curve = sd.fit_shape_regression(assay, formula="affected / insects ~ dose", weights="insects")
    ax = curve.plot(band=True)
page.figure(ax, "The share of insects affected, with a simultaneous 95% band. The weights are the binomial trials.")

page.text("""
    The inverse gives the dose for a response. A logistic model in log dose puts the ED50 at 4.83, from 4.36 to 5.34.
    Not assuming that form costs a little width.
    """)
with page.shown():
    print(curve.invert([0.25, 0.5, 0.75]).round(2))

page.heading("Two shapes at once")
page.text("""
    Engel's law says that spending on food rises with income, ever more slowly. His incomes are skewed, and the
    spread of the spending grows with them.
    """)
with page.shown():
    engel = sd.datasets.load("engel")
    food = sd.fit_shape_regression(engel, formula="foodexp ~ income", constraint=["increasing", "concave"])
    print("spent of one more franc, at incomes of 500, 1000 and 2000:", food.derivative([500, 1000, 2000]).round(2))
    ax = food.plot(band=True)
page.figure(ax, "The spread is fitted with the curve, so the band widens where the data are noisy and few.")

page.heading("Is the shape credible?")
with page.shown():
    for shape in "concave", "convex", "decreasing":
        test = sd.fit_shape_regression(engel, formula="foodexp ~ income", constraint=shape).shape_test(rng=0)
        print(f"{shape}: p = {test.pvalue:.3f}")

page.heading("Groups")
with page.shown():
    air = sd.datasets.load("airquality")
    by_month = sd.fit_shape_regression(air, formula="ozone ~ wind | month", constraint="decreasing")
    ax = by_month.plot()
page.figure(ax, "Ozone in New York falls as the wind rises (Chambers, Cleveland, Kleiner and Tukey 1983).")
page.text("Is each month's curve the same as July's? For assays, `at=0.5` would add the ratio of their ED50s.")
with page.shown():
    print(by_month.compare(7, rng=0))
page.write()
