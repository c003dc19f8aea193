"""Reading a request's body within its limits, and noticing when its client leaves."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import Request

from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.racing import T, unless
from unicap.service.core.service import CaptionService
from unicap.service.rest.forms import Form, collect
from unicap.service.settings import Settings

_ENVELOPE_BYTES = 64 * 1024
_PARSE_IN_PLACE_BYTES = 256 * 1024  # Up to here, handing a body to a thread costs more than parsing it.


class Uploads:
    def __init__(self, service: CaptionService, settings: Settings) -> None:
        self._service, self._settings = service, settings

    @asynccontextmanager
    async def form(self, request: Request, parse: Callable[[bytes, str], Form]) -> AsyncIterator[Form]:
        """The body's images, and its fields over the query's. It counts as queued until the block ends."""
        await self._service.check()  # Refuse a full queue before the upload.
        content_type = request.headers.get("content-type", "")
        with self._service.admission.upload() as count:
            body = await self._read(request, content_type, count)
            if len(body) <= _PARSE_IN_PLACE_BYTES:
                form = parse(body, content_type)
            else:
                form = await asyncio.to_thread(parse, body, content_type)
            del body
            yield Form(form.images, collect(request.query_params.multi_items()) | form.fields)

    async def _read(self, request: Request, content_type: str, count: Callable[[int], None]) -> bytes:
        limit = image_limit = self._settings.max_image_bytes
        if any(kind in content_type.lower() for kind in ("json", "multipart")):
            limit = limit * 4 // 3 + _ENVELOPE_BYTES  # Room for base64; the image itself is checked later.

        def check(size: int) -> None:
            if size > limit:
                detail = (
                    f"The upload is over the limit of {image_limit} bytes. Send a smaller image, or fewer."
                )
                raise ServiceError(Fault.TOO_LARGE, detail)

        check(int(request.headers.get("content-length", 0)))
        chunks, size, more = [], 0, True
        now = asyncio.get_running_loop().time
        latest = now() + self._settings.whole_upload_timeout
        try:
            async with asyncio.timeout(None) as stall:
                while more:
                    stall.reschedule(min(latest, now() + self._settings.upload_timeout))
                    message = await request.receive()
                    if message["type"] == "http.disconnect":
                        raise _gone()
                    chunks.append(message.get("body", b""))
                    size, more = size + len(chunks[-1]), message.get("more_body", False)
                    check(size)
                    count(len(chunks[-1]))
            return b"".join(chunks)
        except TimeoutError:
            raise ServiceError(Fault.UPLOAD_TIMEOUT, "The upload stalled. Send it again.") from None
        finally:
            chunks.clear()


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """The result of `work`, which is cancelled if the client leaves. The body must have been read."""
    if (result := await unless(request.receive(), work)) is None:
        raise _gone()
    return result


def _gone() -> ServiceError:
    return ServiceError(Fault.CLIENT_GONE, "The client closed the connection.")
