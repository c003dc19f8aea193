"""The parts of the model that the settings name: its encoders, its scorer and its network for regions.

The scorer and the network that ship are used if they suit the bundle's encoder. One that is named has to.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from unicap.model.bundle.folder import REGIONS, Manifest, load_bundle, load_manifest
from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import BundleError
from unicap.model.encoders.local import local_encoder, local_text_encoder
from unicap.model.encoders.spec import LARGE_SPEC, ClipSpec, ImageEncoder, TextEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.regions.describer import Describer
from unicap.model.runtime.cores import Load
from unicap.model.runtime.hardware import Hardware
from unicap.model.scoring.metric import SCORER, ClipMetric, load_metric
from unicap.model.scoring.scorer import CaptionScorer
from unicap.service.settings import ModelSettings


def image_encoder(settings: ModelSettings, manifest: Manifest, hardware: Hardware) -> ImageEncoder:
    if not settings.triton_url:
        return local_encoder(manifest.clip, ClipStore(clip_dir=settings.clip_dir), hardware)
    from unicap.model.encoders.triton.client import TritonImageEncoder

    # Triton may pool the grid, since regions and scores take only the vector.
    side = manifest.architecture.grid_side
    return TritonImageEncoder(settings.triton_url, manifest.clip, settings.timeout, side)


def text_encoder(settings: ModelSettings, spec: ClipSpec, hardware: Hardware) -> TextEncoder:
    if not settings.triton_url:
        return local_text_encoder(spec, ClipStore(clip_dir=settings.clip_dir), hardware)
    from unicap.model.encoders.triton.client import TritonTextEncoder

    return TritonTextEncoder(settings.triton_url, spec, settings.timeout, settings.clip_dir)


class LazyTextEncoder:
    """Loads on first use, which may have to export it. For one thread."""

    def __init__(self, load: Callable[[], TextEncoder]) -> None:
        self._load = load
        self.loaded: TextEncoder | None = None

    def encode(self, texts: Sequence[str]) -> Floats:
        self.loaded = self.loaded or self._load()
        return self.loaded.encode(texts)


def metric(settings: ModelSettings, spec: ClipSpec) -> ClipMetric:
    if settings.scorer != "untuned":
        named = None if _is_large(settings) else settings.scorer
        tuned = load_metric(Path(named or SCORER))
        if _suits(spec, tuned.encoder, named):
            return tuned
    return ClipMetric.untuned(spec)


def large_scorer(settings: ModelSettings, hardware: Hardware) -> CaptionScorer | None:
    """It has an encoder of its own, which runs in this process also beside Triton."""
    if not _is_large(settings):
        return None
    alone, store = replace(hardware, callers=1, load=Load()), ClipStore()
    images, texts = local_encoder(LARGE_SPEC, store, alone), local_text_encoder(LARGE_SPEC, store, alone)
    return CaptionScorer(ClipMetric.untuned(LARGE_SPEC), LARGE_SPEC.label, images, texts)


def _is_large(settings: ModelSettings) -> bool:
    return settings.scorer in ("large", LARGE_SPEC.name)


def describer(
    settings: ModelSettings, spec: ClipSpec, encoder: ImageEncoder, hardware: Hardware
) -> Describer | None:
    folder = settings.regions_model or REGIONS
    suits = _suits(spec, load_manifest(folder).clip.fingerprint, settings.regions_model)
    return Describer(load_bundle(folder), encoder, hardware.device) if suits else None


def _suits(spec: ClipSpec, fingerprint: str, named: Path | str | None) -> bool:
    if named and fingerprint != spec.fingerprint:
        raise BundleError(f"{named} was made for another encoder than {spec.label}. Train one for it.")
    return fingerprint == spec.fingerprint
