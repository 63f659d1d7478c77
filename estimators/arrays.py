"""The arrays that everything passes around. Importing this loads no SciPy."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
# 1 (true), 0 (false) or -1 (unknown).
Verdicts = NDArray[np.int8]
