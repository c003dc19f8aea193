"""The HTTP client of a running service, and its way of waiting for one that is busy or restarting."""

import asyncio
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError
from pydantic.dataclasses import dataclass

from model.api.reply import CaptionReply
from model.errors import OptionError, UnicapError
from model.options import Options

T = TypeVar("T")
Body = TypeVar("Body", bound=BaseModel)

_BUSY = (429, 502, 503)  # 502 is a proxy's word for a service that is restarting.
_BAD_IMAGE = (400, 413, 415)
_UNLUCKY = (408, 500, 504)  # The image's fault or the moment's; a few tries tell which.
_TRIES = 3


@dataclass(frozen=True)
class Failure:
    """One image's. The run goes on."""

    code: str
    detail: str


class BusyError(UnicapError):
    """No image can be captioned just now, and the same one may succeed later."""

    def __init__(self, detail: str, retry_after: float = 1) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Retry:
    """Repeats calls that raise `BusyError`, until none has been answered for `seconds`.

    Any call's answer renews the time for all, so one unlucky image does not end a run that is moving.
    """

    def __init__(self, seconds: float = 300, flag: str = "") -> None:
        self._seconds, self._hint = seconds, f" ({flag})" if flag else ""
        self._refused_since: float | None = None

    async def __call__(self, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                result = await call()
            except BusyError as busy:
                self._refused_since = self._refused_since or time.monotonic()
                left = self._refused_since + self._seconds - time.monotonic()
                if left <= 0:
                    raise UnicapError(f"Gave up after {self._seconds:g} s{self._hint}. {busy}") from busy
                # Calls that were refused together should not all come back together.
                pause = min(left, max(busy.retry_after, 0.05) * random.uniform(1, 1.5))
            else:
                self._refused_since = None
                return result
            await asyncio.sleep(pause)


class _Limits(BaseModel):
    max_image_bytes: int
    max_images: int
    timeout_seconds: float


class Served(BaseModel):
    """The part of `GET /model` that a client needs."""

    styles: list[str]
    limits: _Limits


class Client:
    """Any error that it raises should stop the run. Call `aclose` when done."""

    def __init__(self, url: str, api_key: str | None, retry: Retry) -> None:
        self._base, self._retry = _base(url), retry
        self._connect = partial(
            httpx.AsyncClient,
            base_url=self._base,
            headers=_headers(api_key),
            verify=httpx.create_ssl_context(),
        )
        # An httpx client for each request in flight: a shared pool's work grows with the square of its size.
        self._idle: list[httpx.AsyncClient] = []
        self._seconds, self._has_answered = 120.0, False

    async def describe(self) -> Served:
        async def ask() -> Served:
            return _read(await self._send("/model"), Served)

        served = await self._retry(ask)
        self._seconds = served.limits.timeout_seconds + 30  # So that the service's own deadline comes first.
        return served

    async def caption(self, image: bytes, options: Options) -> CaptionReply | Failure:
        """Only the options that were set are sent, so the rest have the service's own defaults."""
        query = options.model_dump(exclude_unset=True)
        if options.region:
            query["region"] = [",".join(map(str, box)) for box in options.region]
        return await self._retry(partial(self._post, httpx.URL("/caption", params=query), image))

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def _post(self, route: httpx.URL, image: bytes) -> CaptionReply | Failure:
        for attempt in range(_TRIES):
            await asyncio.sleep(attempt / 2)
            response = await self._send(route, image)
            if response.status_code not in _UNLUCKY:
                break
        if response.status_code in _BAD_IMAGE + _UNLUCKY:
            return _failure(response)
        return _read(response, CaptionReply)

    async def _send(self, route: httpx.URL | str, image: bytes | None = None) -> httpx.Response:
        http = self._idle.pop() if self._idle else self._connect()
        http.timeout = httpx.Timeout(self._seconds, connect=10)
        try:
            if image is None:
                response = await http.get(route)
            else:
                headers = {"Content-Type": "application/octet-stream", "Content-Length": str(len(image))}
                response = await http.post(route, content=_once(image), headers=headers)
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            silence = f"No answer from {self._base.netloc.decode()}: {cause}."
            if self._has_answered:
                raise BusyError(silence) from error
            # Not retried: a wrong address is likelier than a restart.
            raise UnicapError(f"{silence} Check --url, and that the service is running.") from error
        finally:
            self._idle.append(http)
        self._has_answered = True
        return response


def caption_in_order(
    client: Client, options: Options, images: Iterable[bytes | Failure], in_flight: int = 4
) -> Iterator[CaptionReply | Failure]:
    """For callers with no event loop. A `Failure` among the images is passed on. It closes the client."""

    async def caption(image: bytes | Failure) -> CaptionReply | Failure:
        return image if isinstance(image, Failure) else await client.caption(image, options)

    async def close() -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await client.aclose()

    tasks: deque[asyncio.Task[CaptionReply | Failure]] = deque()
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        try:
            for image in images:
                tasks.append(loop.create_task(caption(image)))
                if len(tasks) == in_flight:
                    yield loop.run_until_complete(tasks.popleft())
            while tasks:
                yield loop.run_until_complete(tasks.popleft())
        finally:
            runner.run(close())


def _base(url: str) -> httpx.URL:
    refusal = UnicapError(f"--url {url} is not an address. Write it as http://host:port.")
    try:
        base = httpx.URL((url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/caption"))
    except (httpx.InvalidURL, UnicodeError) as error:
        raise refusal from error
    if base.scheme not in ("http", "https") or not base.host or not 0 <= (base.port or 0) <= 65535:
        raise refusal
    return base


def _headers(api_key: str | None) -> dict[str, str]:
    if not (key := (api_key or "").strip()):
        return {}
    if not (key.isascii() and key.isprintable()):
        raise UnicapError("The API key has characters that HTTP cannot carry. Copy it again.")
    return {"Authorization": f"Bearer {key}"}


async def _once(image: bytes) -> AsyncIterator[bytes]:
    """httpx keeps a request in a reference cycle. A body of plain bytes would stay there until collected."""
    yield image


def _read(response: httpx.Response, kind: type[Body]) -> Body:
    status, host = response.status_code, response.url.netloc.decode()
    if status in _BUSY:
        asked = response.headers.get("Retry-After", "")
        raise BusyError(_failure(response).detail, int(asked) if asked.isdecimal() else 1)
    if status == 401:
        raise UnicapError(f"{host} wants a valid API key. Set --api-key or UNICAP_API_KEY.")
    if status == 422:
        raise OptionError(_failure(response).detail)
    try:
        return kind.model_validate_json(response.content)
    except ValidationError as error:
        raise UnicapError(
            f"{host} did not answer {response.url.path} as unicap does (status {status}). Check --url."
        ) from error


def _failure(response: httpx.Response) -> Failure:
    try:
        return Failure(**response.json())
    except (ValueError, TypeError):  # A proxy's own page.
        status = response.status_code
        return Failure(f"http_{status}", f"The server answered {status} {response.reason_phrase}.")
