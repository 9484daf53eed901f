"""A centile chart of fetal growth: fitting it, checking it, and scoring new scans."""

from _page import Page

page = Page(__file__, "A centile chart")
page.text("""
    Each of 610 fetuses had its abdomen measured once, between 12 and 43 weeks. A clinic wants to know what is usual at
    each age. The rules are in [Centile charts](../centiles.md).
    """)

page.heading("The chart")
with page.shown():
    import shapedens as sd

    scans = sd.datasets.load("abdomen")
    chart = sd.fit_shape_centiles(scans, formula="circumference ~ weeks", trend="increasing")
    print(chart.table(at=[20, 30, 40], quantiles=[0.03, 0.97]).round({"estimate": 0, "lower": 0, "upper": 0}))
    ax = chart.plot()
page.figure(ax, "Seven centiles, from 3% to 97%, over the scans.")
page.text("The limits widen with age. Their intervals say how well 610 scans fix them.")

page.heading("Does it fit?")
page.text("""
    If the chart is right, the scans' z-scores are standard normal at every age. A worm plot shows how they depart from
    that, and the summary counts the scans below each centile.
    """)
with page.shown():
    print(chart.summary())
    ax = chart.plot(kind="worm")
page.figure(ax, "A worm for each range of weeks. Level worms within the grey mean a good fit.")

page.heading("New scans")
with page.shown():
    import pandas as pd

    clinic = pd.DataFrame({"weeks": [22, 34, 45], "circumference": [171, 262, 380]}, index=["A", "B", "C"])
    print(chart.score(clinic).round(1))
page.text("Scan B is small for its age. The data end before 45 weeks, so C gets no score.")
page.write()
