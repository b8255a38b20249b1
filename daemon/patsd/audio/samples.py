"""The sample type and rate to which all audio is converted before analysis."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]

SAMPLE_RATE_HZ = 22050
