"""Summaries, findings, plots and documents.

A `Subject` says what was fitted: the call, and one fit or a fit for each group. A `Presenter` turns a subject into
sentences, tables and figures, and there is one for each kind of result. `writing` sets its sections in a file.
"""

SEED = 0  # for summaries and reports, so that they agree with each other and from run to run
# A report's sections: first those for a reader who wants the answer, and then those for one who checks it.
ANSWERS = ("findings", "estimate", "comparison")
TECHNICAL_SECTIONS = ("data", "fit", "unimodality", "qq", "sharpening", "mise", "method")
SECTIONS = (*ANSWERS, *TECHNICAL_SECTIONS)
