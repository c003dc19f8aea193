"""`unicap.Captioner` and `unicap.Client`: a backend's calls, for programs that have no event loop."""

import asyncio
import io
import os
import weakref
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from anyio.from_thread import start_blocking_portal
from PIL import Image, ImageOps
from pydantic import ValidationError

from unicap.model.api import client
from unicap.model.api.client import Failure, Retry
from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import ImageError, UnicapError
from unicap.model.contract.options import Options, parse_fields, parse_options
from unicap.model.contract.reply import CaptionReply
from unicap.model.scoring.schema import Candidates, TextToEmbed
from unicap.service.bulk.backend import Backend, local_backend, remote_backend
from unicap.service.settings import ModelSettings, explain

Picture = str | os.PathLike[str] | bytes | Image.Image
T = TypeVar("T")

_MOST_PIXELS, _LARGEST = 12_000_000, (3400, 3400)  # So that a TIFF is within the limit on a file.


class _Calls:
    """Safe to share between threads, whose calls then share batches."""

    def __init__(self, backend: AbstractAsyncContextManager[Backend]) -> None:
        with ExitStack() as opened:
            self._portal = opened.enter_context(start_blocking_portal())
            self._backend = opened.enter_context(self._portal.wrap_async_context_manager(backend))
            self._close = weakref.finalize(self, opened.pop_all().close)
        self._close.atexit = False  # By then no thread can be started, and ours end with the process.

    def caption(self, image: Picture, **options: Any) -> CaptionReply:
        """`options` are those of the REST API, such as `style="humorous"`."""
        (result,) = self.caption_many([image], **options)
        if isinstance(result, UnicapError):
            raise result
        return result

    def caption_many(self, images: Iterable[Picture], **options: Any) -> list[CaptionReply | UnicapError]:
        """In order: each picture's reply, or its own error. Few pictures are held at a time."""
        if isinstance(images, str | bytes):
            raise TypeError("caption_many takes a list of pictures. For one, use caption.")
        return self._call(partial(_caption_many, self._backend, images, parse_options(options)))

    def embed(self, image: Picture | None = None, *, text: str | None = None) -> Floats:
        """The unit vector of a picture or of a text. A dot product of two is their cosine."""
        if (image is None) == (text is None):
            raise TypeError("embed takes either a picture or `text`.")
        subject = parse_fields(TextToEmbed, {"text": text}).text or "" if image is None else _file(image)
        return _unless_failed(self._call(partial(self._backend.embed, subject)))

    def score(
        self, image: Picture, captions: str | Sequence[str], references: Sequence[str] = ()
    ) -> list[float]:
        """How true each caption is of the picture."""
        candidates = parse_fields(Candidates, {"caption": captions, "reference": references})
        found = _unless_failed(self._call(partial(self._backend.score, _file(image), candidates)))
        return [one.score for one in found.scores]

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, work: Callable[[], Awaitable[T]]) -> T:
        if not self._close.alive:
            raise UnicapError(f"This {type(self).__name__} has been closed. Make another.")
        future = self._portal.start_task_soon(work)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the rest of a long list is not wanted.


class Captioner(_Calls):
    """The model, in this process. `settings` are those of `unicap serve`, such as `device="cpu"`."""

    def __init__(self, model: str | os.PathLike[str] | None = None, **settings: Any) -> None:
        from unicap.service.core.engine import (
            load_engine,  # It imports PyTorch, which a `Client` does without.
        )

        if model:
            settings["model"] = os.fspath(model)
        try:
            chosen = ModelSettings(**settings)
        except ValidationError as error:
            raise explain(error) from error
        super().__init__(local_backend(load_engine(chosen), chosen, None, Retry()))


class Client(_Calls):
    """A running service. While it is busy or restarting, a call keeps trying for `patience` seconds."""

    def __init__(self, url: str, api_key: str | None = None, patience: float = 300) -> None:
        http = client.Client(url, api_key or os.environ.get("UNICAP_API_KEY"), Retry(patience, "patience"))
        super().__init__(remote_backend(http, None))


async def _caption_many(
    backend: Backend, images: Iterable[Picture], options: Options
) -> list[CaptionReply | UnicapError]:
    await backend.check(options)
    waiting, results = enumerate(images), dict[int, CaptionReply | UnicapError]()

    async def work() -> None:
        for place, image in waiting:
            try:
                found = await backend.caption(await asyncio.to_thread(_file, image), options)
                results[place] = _error(found) if isinstance(found, Failure) else found
            except ImageError as error:
                results[place] = error

    workers = [asyncio.create_task(work()) for _ in range(backend.capacity.in_flight)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return [results[place] for place in sorted(results)]


def _file(image: Picture) -> bytes:
    """A PIL image goes as a TIFF, which holds any mode and its colour profile."""
    try:
        if not isinstance(image, Image.Image):
            return image if isinstance(image, bytes) else Path(image).read_bytes()
        upright = ImageOps.exif_transpose(image)
        upright = upright.convert("RGBA") if "transparency" in upright.info else upright
        small = (
            ImageOps.contain(upright, _LARGEST) if upright.width * upright.height > _MOST_PIXELS else upright
        )
        small.save(file := io.BytesIO(), "TIFF", compression="raw", icc_profile=image.info.get("icc_profile"))
        return file.getvalue()
    except OSError as error:
        raise ImageError(f"Cannot read {image!s}: {error.strerror or error}.") from error


def _error(failure: Failure) -> UnicapError:
    is_the_pictures = failure.code.endswith("_image") or failure.code == "too_large"
    return (ImageError if is_the_pictures else UnicapError)(failure.detail)


def _unless_failed(result: T | Failure) -> T:
    if isinstance(result, Failure):
        raise _error(result)
    return result
