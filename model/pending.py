"""What the pipeline hands back besides replies. These can be pickled, and need no PyTorch."""

from dataclasses import dataclass

from model.arrays import Floats, Pixels
from model.compose.colours import Backdrop
from model.options import Options


@dataclass(frozen=True)
class StageSeconds:
    encoder: float
    keywords: float
    generation: float


@dataclass(frozen=True)
class Pending:
    """An encoded picture whose caption waits for its text to be read, or is to be detailed."""

    options: Options
    read: bool
    grid: Floats  # [patches, width], pooled as the network takes it
    vector: Floats  # [width]
    pixels: Pixels | None  # Only for a detailed caption, which names its colours.
    backdrop: Backdrop
