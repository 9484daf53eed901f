import numpy as np
from scipy import stats

import shapedens as sd

Z = stats.norm.ppf((np.arange(200) + 0.5) / 200)
RIVERS = sd.datasets.load("rivers")["miles"].to_numpy(float)
ERUPTIONS = sd.datasets.load("faithful")["eruptions"].to_numpy(float)
