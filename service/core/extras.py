"""What a server does besides plain captions: regions and scores. Both run on its one image encoder."""

import threading
from pathlib import Path

from model.bundle import REGIONS, Manifest, load_bundle, load_manifest
from model.encoders.local import local_text_encoder
from model.encoders.spec import ImageEncoder, TextEncoder
from model.encoders.store import ClipStore
from model.errors import BundleError, OptionError
from model.options import Options
from model.regions.describer import Describer
from model.runtime.hardware import Hardware
from model.scoring.metric import SCORER, ClipMetric, load_metric
from model.scoring.scorer import CaptionScorer
from service.settings import ModelSettings


class Extras:
    def __init__(
        self, settings: ModelSettings, manifest: Manifest, encoder: ImageEncoder, hardware: Hardware
    ) -> None:
        """Those that ship are used if they suit the bundle's encoder. One that is named has to."""
        self._settings, self._manifest, self._encoder, self._hardware = settings, manifest, encoder, hardware
        self._describer: Describer | None = None
        folder = settings.regions_model or REGIONS
        if self._suits(load_manifest(folder).clip.fingerprint, settings.regions_model):
            self._describer = Describer(load_bundle(folder), encoder, hardware.device)
        self._metric = ClipMetric.untuned(manifest.clip)
        if settings.scorer != "untuned":
            tuned = load_metric(Path(settings.scorer or SCORER))
            self._metric = tuned if self._suits(tuned.encoder, settings.scorer) else self._metric
        self._scorer: CaptionScorer | None = None
        self._loading = threading.Lock()

    def describer(self, options: Options) -> tuple[Describer, Options]:
        """With the options as it takes them. Refuses what it cannot honour."""
        if self._describer is None:
            raise OptionError(
                f"This server has no network for regions on {self._manifest.clip.label}. "
                "Leave out `region`, or start it with --regions-model."
            )
        if options.style == self._manifest.styles[0]:
            options = options.model_copy(update={"style": None})
        self._describer.check(options)
        return self._describer, options

    @property
    def scorer_is_loaded(self) -> bool:
        return self._scorer is not None

    def scorer(self) -> CaptionScorer:
        """Slow the first time: it loads the text encoder, and may have to export it."""
        with self._loading:
            if self._scorer is None:
                self._scorer = CaptionScorer(
                    self._metric, self._manifest.clip.label, self._encoder, self._text_encoder()
                )
            return self._scorer

    def _text_encoder(self) -> TextEncoder:
        settings, spec = self._settings, self._manifest.clip
        if not settings.triton_url:
            return local_text_encoder(spec, ClipStore(clip_dir=settings.clip_dir), self._hardware)
        from model.encoders.triton.client import TritonTextEncoder

        return TritonTextEncoder(settings.triton_url, spec, settings.timeout, settings.clip_dir)

    def _suits(self, fingerprint: str, named: Path | str | None) -> bool:
        clip = self._manifest.clip
        if named and fingerprint != clip.fingerprint:
            raise BundleError(f"{named} was made for another encoder than {clip.label}. Train one for it.")
        return fingerprint == clip.fingerprint
