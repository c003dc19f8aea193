"""What one run of `unicap dataset` is asked to do, and what must be the same for another to carry it on."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr

from unicap.model.contract.options import Options
from unicap.model.images import ImageLimits, Preprocessing
from unicap.service.settings import ModelSettings

# Where and how fast a model runs. Any other flag makes another run. The bundle is compared by its content.
_SAME_RUN = """
    model device triton_url clip_dir threads max_batch_size decode_memory_bytes
    writer_timeout writer_concurrency
""".split()


@dataclass(frozen=True)
class ModelFacts:
    """What can be known of a bundle without loading it."""

    identity: str
    preprocessing: Preprocessing

    @classmethod
    def of(cls, settings: ModelSettings) -> "ModelFacts":
        from unicap.model.bundle.folder import load_manifest  # Imports torch, which Ray's readers do without.
        from unicap.model.bundle.hub import find_bundle

        manifest = load_manifest(find_bundle(settings.model))
        content = manifest.clip.fingerprint, sorted(manifest.sha256.values()), list(manifest.styles)
        return cls(f"{manifest.name} {_digest(content)}", manifest.clip.preprocessing)


@dataclass(frozen=True)
class Job:
    settings: ModelSettings
    model: ModelFacts
    options: Options
    embed: bool = False
    score_column: str | None = None
    image_column: str | None = None

    @property
    def limits(self) -> ImageLimits:
        return ImageLimits(self.settings.max_image_bytes, self.settings.max_pixels)

    def identity(self, model_flags: Collection[str]) -> dict[str, Any]:
        """It goes into files that may be published, so it holds no key, and of an address only a digest."""
        counted = {*model_flags, *(["scorer"] if self.score_column else [])} - set(_SAME_RUN)
        settings = self.settings.model_dump(mode="json", include=counted, exclude_defaults=True)
        own = {"embed": self.embed, "score_column": self.score_column, "image_column": self.image_column}
        return {
            "model": self.model.identity,
            **self.options.model_dump(mode="json", exclude_defaults=True),
            **{name: value for name, value in own.items() if value},
            **{
                name: _digest(value) if name.endswith("_url") else value
                for name, value in settings.items()
                if not isinstance(getattr(self.settings, name), SecretStr)
            },
        }


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
