"""Incomes with zeros, heaps and a top code; a detection limit; survival times; a frequency table."""

from _page import Page

page = Page(__file__, "Incomes, detection limits and survival")
page.text("""
    Values are seldom recorded as they occurred. This page fits four kinds that an ordinary kernel estimate gets
    wrong. The first two are simulated, so that the truth is known. The rules are in
    [Data as recorded](../recorded.md).
    """)

page.heading("Incomes")
page.text("""
    A fifth of these 3000 people earn nothing. Half of the rest round their answer to 1000 or 5000, and the survey
    records anything above 150,000 as 150,000. Nothing of this is told to the fit.
    """)
with page.shown():
    import numpy as np
    import pandas as pd

    import shapedens as sd

    rng = np.random.default_rng(1)
    earned = rng.lognormal(10.5, 0.7, 3000) * (rng.random(3000) > 0.2)
    step = rng.choice([1, 1000, 5000], 3000, p=[0.5, 0.3, 0.2])
    income = pd.Series((np.round(earned / step) * step).clip(max=150_000), name="income")
    fit = sd.fit_shape_constrained(income)
    print(fit.atoms.round(3))
    print(f"one mode: p = {fit.unimodality_test(rng=1).pvalue:.1f}")
    ax = fit.plot()
page.figure(ax, "The zeros and the top code are atoms, and the heaps leave no mark on the curve.")

page.text("""
    A top code is censoring, as the summary cautions. Saying so lets the tail go on past it. Had the survey asked
    only for a bracket, the quartiles would be much the same.
    """)
with page.shown():
    censored = sd.fit_shape_constrained(sd.Surv(income, income < 150_000))
    edges = 1000 * np.array([0, 15, 25, 35, 50, 75, 100, 150, np.inf])
    answers = [bracket if value else 0 for value, bracket in zip(income, pd.cut(income, edges), strict=True)]
    bracketed = sd.fit_shape_constrained(answers)
    levels = [0.25, 0.5, 0.75, 0.9]
    found = {"true": np.quantile(earned, levels), "censored": censored.ppf(levels), "brackets": bracketed.ppf(levels)}
    print(pd.DataFrame(found, index=levels).round(-2))

page.heading("A detection limit")
page.text("""
    A laboratory reports anything under 0.9 as `<0.9`, which `read_table` and the command take as left-censored.
    Dropping those rows, or putting half the limit in their place, distorts the distribution.
    """)
with page.shown():
    lead = rng.lognormal(0.3, 0.8, 400)
    detected = lead > 0.9
    fit = sd.fit_shape_constrained(sd.Surv(np.maximum(lead, 0.9), detected, type="left"))
    print(f"{1 - detected.mean():.0%} are below the limit")
    print(
        f"median: true {np.median(lead):.2f}, fitted {fit.median():.2f}, dropping them {np.median(lead[detected]):.2f}"
    )
    print(fit.conf_int(quantile=[0.1, 0.5, 0.9], rng=1)[["at", "lower", "upper"]].round(2))
page.text("The 10% quantile lies below the limit, where the data cannot place it, and its interval says so.")

page.heading("Survival")
page.text("Of 228 patients with advanced lung cancer (Loprinzi and others 1994), 63 were alive when last seen.")
with page.shown():
    lung = sd.datasets.load("lung")
    by_sex = sd.fit_shape_constrained(lung, formula="Surv(days, died) ~ sex")
    for sex, one in by_sex.items():
        print(f"{sex}: median {one.median():.0f} days, {one.sf(365):.0%} alive at a year")
        print(f"    deaths per 1000 days at half a year: {1000 * one.hazard(182):.1f}")
    ax = by_sex.plot()
page.figure(ax, "The density of the time of death. The data say nothing of its shape beyond the last follow-up.")

page.heading("A frequency table")
page.text("Quetelet's (1846) chest sizes of Scottish militiamen are 16 rows, each with a number of men.")
with page.shown():
    fit = sd.fit_shape_constrained(sd.datasets.load("chests"), counts="men")
    print(f"{fit.nobs} men, mean {fit.mean():.2f} inches, SD {fit.std():.2f}")
page.write()
