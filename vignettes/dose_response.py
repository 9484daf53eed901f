"""Regression under a shape: a proportion that rises with age, and spending that levels off."""

from _page import Page

page = Page(__file__, "Curves with a shape")
page.text("""
    In 25 age groups of Warsaw girls, Milicer and Szczotka (1966) counted how many had reached menarche. The
    share can only rise with age. A probit model would assume its form too; here only the direction is assumed.
    """)

page.heading("A proportion")
with page.shown():
    import shapedens as sd

    girls = sd.datasets.load("menarche")
    curve = sd.fit_shape_regression(girls, formula="reached / girls ~ age", constraint="increasing", weights="girls")
    ax = curve.plot(band=True)
page.figure(ax, "The share that has reached menarche, with a simultaneous 95% band.")

page.text("The inverse answers the usual question of a dose and response. The probit model's median is 13.02.")
with page.shown():
    for share in 0.1, 0.5, 0.9:
        age, lower, upper = curve.invert(share)
        print(f"{share:.0%} by age {age:.2f} ({lower:.2f} to {upper:.2f})")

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
page.figure(ax, "The band widens where the data are noisy and few.")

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
page.write()
