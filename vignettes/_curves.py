"""Plain versions of the KDE, and a common look, for the vignettes that redraw Wolters (2009)."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

PAPER = 'Wolters (2009), "A Greedy Algorithm for Unimodal Kernel Density Estimation by Data Sharpening"'
GREY, BLUE, ORANGE = "0.65", "#1f5fa8", "#d9731a"


def kde(points, bandwidth, t):
    return norm.pdf(np.asarray(t)[:, None], points, bandwidth).mean(axis=1)


def panels(rows, columns, height=2.3, width=8, **options):
    figure, axes = plt.subplots(rows, columns, figsize=(width, height * rows), squeeze=False, **options)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=8)
        ax.title.set_fontsize(9)
    figure.subplots_adjust(hspace=0.35, wspace=0.25)
    return figure, axes.ravel()
