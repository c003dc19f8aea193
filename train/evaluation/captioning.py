"""Has a bundle or a service caption a benchmark's images."""

import asyncio
from collections.abc import Iterator, Sequence

from unicap.model.api.client import Client, Failure, Retry, caption_in_order
from unicap.model.contract.arrays import Pixels
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.contract.options import Options
from unicap.model.contract.reply import CaptionReply
from unicap.model.contract.sight import Sight
from unicap.model.images import decode_image
from unicap.model.perception.text.reader import TextReader
from unicap.model.pipeline import Lines, Pipeline
from unicap.train.evaluation.references import BenchmarkImage, Photos, Result
from unicap.train.evaluation.settings import Settings
from unicap.train.progress import say, tracked

_SKIPS_TO_LIST = 10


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
    from unicap.model.bundle.folder import load_bundle
    from unicap.model.encoders.local import local_encoder
    from unicap.model.encoders.store import ClipStore
    from unicap.model.inference import Inference
    from unicap.model.runtime.hardware import Hardware

    bundle, hardware = load_bundle(settings.bundle), Hardware.choose(settings.device, settings.precision)
    spec = bundle.manifest.clip
    inference = Inference(
        bundle, local_encoder(spec, ClipStore(clip_dir=settings.clip_dir), hardware), hardware
    )
    inference.generator.check(settings.options)
    pipeline, reader = Pipeline(inference.voice), TextReader(hardware.threads)

    async def see(pixels: Pixels, options: Options) -> Sight:
        return inference.see(pixels[None], [options])[0][0]

    async def caption(image: bytes) -> CaptionReply | Failure:
        async def read(_: bool) -> Lines:
            return reader.read_file(image)

        try:
            return await pipeline.caption(
                decode_image(image, spec.preprocessing), settings.options, see, read
            )
        except ImageError as error:
            return Failure("unreadable", str(error))

    return (image if isinstance(image, Failure) else asyncio.run(caption(image)) for image in images)
