"""Has a bundle or a service caption a benchmark's images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import track

from model.errors import DataError
from train.evaluation.photos import Photos
from train.evaluation.references import Item
from train.evaluation.results import Result
from train.evaluation.settings import Settings
from train.sources import Skipped

_SKIPS_TO_LIST = 10


def bundle_folder(settings: Settings) -> Path:
    from model.bundle import STARTER

    return settings.model or STARTER


def caption_all(settings: Settings, items: Sequence[Item], photos: Photos, console: Console) -> list[Result]:
    outcomes = list(
        track(
            _outcomes(settings, items, photos),
            "Captioning",
            len(items),
            console=console,
            disable=not console.is_terminal,
        )
    )
    results = [one for one in outcomes if isinstance(one, Result)]
    skipped = [one for one in outcomes if isinstance(one, Skipped)]
    if not results:
        raise DataError(f"No image could be captioned. The first was {skipped[0].key}: {skipped[0].reason}")
    if skipped:
        console.print(f"Skipped {len(skipped):,} of {len(items):,} images; the scores are for the rest.")
        for one in skipped[:_SKIPS_TO_LIST]:
            console.print(f"  {one.key}: {one.reason}")
    return results


def _outcomes(settings: Settings, items: Sequence[Item], photos: Photos) -> Iterator[Result | Skipped]:
    # Imported here, so that only a bundle pays the seconds that torch takes to load.
    if settings.url is not None:
        from train.evaluation.remote import caption_remotely

        return caption_remotely(settings.url, settings.api_key, settings.options, items, photos)

    from model.bundle import load_bundle
    from model.encoders.local import local_encoder
    from model.encoders.store import ClipStore
    from model.pipeline import Pipeline
    from model.runtime.hardware import Hardware
    from train.evaluation.local import caption_locally

    bundle = load_bundle(bundle_folder(settings))
    hardware = Hardware.choose(settings.device, settings.precision)
    encoder = local_encoder(bundle.manifest.clip, ClipStore(clip_dir=settings.clip_dir), hardware)
    return caption_locally(Pipeline(bundle, encoder, hardware), settings.options, items, photos)
