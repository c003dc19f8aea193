"""The paper's encoder-decoder Transformer."""

from unicap.model.network.cached import CachedDecoder
from unicap.model.network.captioner import Captioner
from unicap.model.network.config import PRESETS, Architecture, Sizes
from unicap.model.network.prompt import Prompt
from unicap.model.network.regions import RegionDecoder, build_network

__all__ = [
    "PRESETS",
    "Architecture",
    "CachedDecoder",
    "Captioner",
    "Prompt",
    "RegionDecoder",
    "Sizes",
    "build_network",
]
