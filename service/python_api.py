"""`unicap.Captioner` and `unicap.Client`: a backend's calls, for programs that have no event loop."""

import asyncio
import io
import math
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

from anyio.from_thread import BlockingPortal
from PIL import Image, ImageOps
from pydantic import ValidationError

from unicap.model.api import client
from unicap.model.api.client import Failure, Retry
from unicap.model.contract.arrays import Floats
from unicap.model.contract.errors import ImageError, UnicapError
from unicap.model.contract.options import parse_fields, parse_options
from unicap.model.contract.reply import CaptionReply
from unicap.model.images.options import ImageLimits
from unicap.model.scoring.schema import Candidates, TextToEmbed
from unicap.service.bulk.backend import Backend, local_backend, remote_backend
from unicap.service.settings import ModelSettings, explain

Picture = str | os.PathLike[str] | bytes | BinaryIO | Image.Image
T = TypeVar("T")

_MOST_PIXELS = 12_000_000  # So that a TIFF is within the limit on a file.
_TIFF_MODES = {"HSV": "RGB", "YCbCr": "RGB", "RGBa": "RGBA", "La": "LA"}


class _Calls:
    """Safe to share between threads, whose calls then share batches."""

    def __init__(self, backend: AbstractAsyncContextManager[Backend]) -> None:
        opened: Future[tuple[Backend, BlockingPortal]] = Future()
        thread = threading.Thread(target=asyncio.run, args=(_serve(backend, opened),), daemon=True)
        thread.start()
        self._backend, self._portal = opened.result()
        self._stop, self._process = partial(_stop, self._portal, thread), os.getpid()
        # The collector may run on one of the very threads that closing waits for.
        self._open = weakref.finalize(self, threading.Thread(target=self._stop, daemon=True).start)
        self._open.atexit = False  # By then no thread can be started, and ours end with the process.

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
        chosen = parse_options(options)
        self._call(partial(self._backend.check, chosen))
        started: list[Future[CaptionReply | Failure] | ImageError] = []
        running: set[Future[CaptionReply | Failure]] = set()
        try:
            # Each is read here and at once: an iterator may close it, or move on to its next frame.
            for image in images:
                try:
                    future = self._start(partial(self._backend.caption, self._file(image), chosen))
                except ImageError as error:
                    started.append(error)
                    continue
                started.append(future)
                running.add(future)
                if len(running) >= self._backend.capacity.in_flight:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in done:
                        self._result(future)  # What is no picture's own fault ends the list.
            results = (one if isinstance(one, ImageError) else self._result(one) for one in started)
            return [_error(one) if isinstance(one, Failure) else one for one in results]
        finally:
            for future in running:
                future.cancel()

    def embed(self, image: Picture | None = None, *, text: str | None = None) -> Floats:
        """The unit vector of a picture or of a text. A dot product of two is their cosine."""
        if (image is None) == (text is None):
            raise TypeError("embed takes either a picture or `text`.")
        subject = parse_fields(TextToEmbed, {"text": text}).text or "" if image is None else self._file(image)
        return _unless_failed(self._call(partial(self._backend.embed, subject)))

    def score(
        self, image: Picture, captions: str | Sequence[str], references: Sequence[str] = ()
    ) -> list[float]:
        """How true each caption is of the picture."""
        candidates = parse_fields(Candidates, {"caption": captions, "reference": references})
        found = _unless_failed(self._call(partial(self._backend.score, self._file(image), candidates)))
        return [one.score for one in found.scores]

    def close(self) -> None:
        if self._open.detach() and self._process == os.getpid():
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _file(self, image: Picture) -> bytes:
        data = _read(image)
        ImageLimits(self._backend.capacity.max_image_bytes).check_bytes(len(data))
        return data

    def _call(self, work: Callable[[], Awaitable[T]]) -> T:
        return self._result(self._start(work))

    def _start(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        self._check_open()
        return self._portal.start_task_soon(work)

    def _result(self, future: Future[T]) -> T:
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.
            self._check_open()

    def _check_open(self) -> None:
        name = type(self).__name__
        if not self._open.alive:
            raise UnicapError(f"This {name} has been closed. Make another.") from None
        if self._process != os.getpid():
            raise UnicapError(f"This {name} was made before a fork. Make one in each process.")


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


async def _serve(
    backend: AbstractAsyncContextManager[Backend], opened: Future[tuple[Backend, BlockingPortal]]
) -> None:
    """Not `start_blocking_portal`: one that is still open when the program ends waits for a dead thread."""
    try:
        async with backend as ready, BlockingPortal() as portal:
            opened.set_result((ready, portal))
            await portal.sleep_until_stopped()
    except Exception as error:
        if opened.done():
            raise
        opened.set_exception(error)


def _stop(portal: BlockingPortal, thread: threading.Thread) -> None:
    portal.call(portal.stop, True)  # It ends other threads' calls.
    thread.join()


def _read(image: Picture) -> bytes:
    try:
        if isinstance(image, Image.Image):
            return _as_tiff(image)
        if isinstance(image, str | os.PathLike):
            return Path(image).read_bytes()
        data = image.read() if hasattr(image, "read") else image
    except (OSError, ValueError) as error:
        raise ImageError(f"Cannot read {image!s}: {getattr(error, 'strerror', None) or error}.") from error
    if not isinstance(data, bytes | bytearray):
        raise TypeError(
            f"A picture is a path, bytes, a binary file or a PIL image, not {type(data).__name__}. "
            "For an array, use PIL.Image.fromarray."
        )
    return bytes(data)


def _as_tiff(image: Image.Image) -> bytes:
    """It holds nearly any mode, and the colour profile."""
    if not image.width * image.height:
        raise ValueError("it has no pixels")
    try:
        upright = ImageOps.exif_transpose(image)
    except AssertionError:  # Pillow reads pixels only when they are needed.
        raise ValueError("its file has been closed") from None
    if mode := "RGBA" if "transparency" in upright.info else _TIFF_MODES.get(upright.mode):
        upright = upright.convert(mode)
    # By area, so that a long page keeps its text.
    if (scale := math.sqrt(_MOST_PIXELS / (upright.width * upright.height))) < 1:
        upright = upright.resize((math.ceil(upright.width * scale), math.ceil(upright.height * scale)))
    upright.save(file := io.BytesIO(), "TIFF", compression="raw", icc_profile=image.info.get("icc_profile"))
    return file.getvalue()


def _error(failure: Failure) -> UnicapError:
    is_the_pictures = failure.code.endswith("_image") or failure.code == "too_large"
    return (ImageError if is_the_pictures else UnicapError)(failure.detail)


def _unless_failed(result: T | Failure) -> T:
    if isinstance(result, Failure):
        raise _error(result)
    return result
