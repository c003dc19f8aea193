"""Has a bundle or a service caption a benchmark's images."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import cast

import numpy as np

from model.api.client import Client, Failure, Retry, caption_in_order
from model.api.reply import CaptionReply
from model.errors import DataError, ImageError
from model.images import decode_image, decode_whole
from train.evaluation.references import BenchmarkImage, Photos, Result
from train.evaluation.settings import Settings
from train.progress import say, tracked

_SKIPS_TO_LIST = 10
_BATCH = 16


def caption_all(settings: Settings, items: Sequence[BenchmarkImage], photos: Photos) -> Iterator[Result]:
    def read(item: BenchmarkImage) -> bytes | Failure:
        try:
            return photos.read(item)
        except ImageError as error:
            return Failure("unreadable", str(error))

    if settings.url is None:
        replies = _caption_locally(settings, map(read, items))
    else:
        client = Client(settings.url, settings.api_key, Retry(settings.patience, "--patience"))
        replies = caption_in_order(client, settings.options, map(read, items))
    skipped = []
    for item, reply in zip(items, tracked(replies, "Captioning", len(items)), strict=True):
        if isinstance(reply, Failure):
            skipped.append(f"{item.file_name}: {reply.detail}")
        else:
            yield Result(item, reply.caption)
    if len(skipped) == len(items):
        raise DataError(f"No image could be captioned. The first was {skipped[0]}")
    if skipped:
        say(f"Skipped {len(skipped):,} of {len(items):,} images; the scores are for the rest.")
        say("\n".join(f"  {line}" for line in skipped[:_SKIPS_TO_LIST]))


def _caption_locally(
    settings: Settings, images: Iterator[bytes | Failure]
) -> Iterator[CaptionReply | Failure]:
    # Imported here, so that only a bundle pays the seconds that torch takes to load.
    from model.bundle import load_bundle
    from model.encoders.local import local_encoder
    from model.encoders.store import ClipStore
    from model.pending import Pending
    from model.pipeline import Pipeline
    from model.reading.reader import READING_SIDE, TextReader
    from model.runtime.hardware import Hardware

    bundle, hardware = load_bundle(settings.bundle), Hardware.choose(settings.device, settings.precision)
    spec = bundle.manifest.clip
    pipeline = Pipeline(
        bundle, local_encoder(spec, ClipStore(clip_dir=settings.clip_dir), hardware), hardware
    )
    pipeline.generator.check(settings.options)

    reader = TextReader(hardware.threads)

    def decoded(image: bytes | Failure) -> np.ndarray | Failure:
        try:
            return image if isinstance(image, Failure) else decode_image(image, spec.preprocessing)
        except ImageError as error:
            return Failure("unreadable", str(error))

    def finished(begun: CaptionReply | Pending, image: bytes) -> CaptionReply | Failure:
        if not isinstance(begun, Pending):
            return begun
        try:
            lines = reader.read(decode_whole(image, READING_SIDE)) if begun.read else ()
        except ImageError as error:
            return Failure("unreadable", str(error))
        return pipeline.finish(begun, lines)[0]

    while batch := [(image, decoded(image)) for image in islice(images, _BATCH)]:
        pixels = [one for _, one in batch if not isinstance(one, Failure)]
        begun = pipeline.begin(np.stack(pixels), [settings.options] * len(pixels))[0] if pixels else []
        for image, one in batch:
            yield one if isinstance(one, Failure) else finished(begun.pop(0), cast(bytes, image))
