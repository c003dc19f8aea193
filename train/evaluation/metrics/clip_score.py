"""CLIP-S and RefCLIP-S (Hessel et al., 2021)."""

from collections.abc import Iterable
from statistics import fmean

from unicap.model.contract.errors import ImageError
from unicap.model.encoders.local import local_encoder, local_text_encoder
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.runtime.hardware import Hardware
from unicap.model.scoring.metric import ClipMetric, prompted
from unicap.train.evaluation.metrics import MetricUnavailableError
from unicap.train.evaluation.references import Photos, Result


class ClipScores:
    def __init__(self, spec: ClipSpec, store: ClipStore, hardware: Hardware) -> None:
        self._spec, self._metric = spec, ClipMetric.untuned(spec)
        self._images = local_encoder(spec, store, hardware)
        self._encode_texts = local_text_encoder(spec, store, hardware).encode
        # Scores from different backbones are not comparable, so none is shown without this.
        self.label = f"{self._metric.weight} x cosine x 100; {spec.label}; {self._images.runtime}"

    def score(self, results: Iterable[Result], photos: Photos) -> dict[str, float]:
        alone, with_references = [], []
        for result in results:
            try:
                pixels = decode_image(photos.read(result.item), self._spec.preprocessing)
            except ImageError as error:
                raise MetricUnavailableError(
                    f"it needs the image {result.item.file_name}. {error}"
                ) from error
            image = self._images.encode(pixels[None]).vector[0].float().cpu().numpy()
            caption = self._encode_texts(prompted([result.caption]))
            alone.append(float(self._metric.score(image, caption, caption[:0])[0]))
            if result.item.references:
                references = self._encode_texts(prompted(result.item.references))
                with_references.append(float(self._metric.score(image, caption, references)[0]))
        scores = {"clip_s": alone, "refclip_s": with_references}
        return {key: 100 * fmean(values) for key, values in scores.items() if values}
