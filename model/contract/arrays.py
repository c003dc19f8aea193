"""The array types that pass between parts. Importing them does not import PyTorch."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ids = NDArray[np.int64]
Precision = Literal["fast", "exact"]
