"""The HTTP client of a running service."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from typing import TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from unicap.model.api.pacing import BusyError, Retry, Window
from unicap.model.contract.errors import OptionError, UnicapError
from unicap.model.contract.options import Options
from unicap.model.contract.reply import CaptionReply
from unicap.model.runtime.http import UNUSABLE_PROXY, base_url, bearer, retry_after
from unicap.model.scoring.schema import Candidates, Embedding, Scores

Body = TypeVar("Body")

__all__ = ["Client", "Failure", "Retry", "Served", "caption_in_order"]

_BUSY = (429, 502, 503)  # 502 is a proxy's word for a service that is restarting.
_BAD_IMAGE = (400, 413, 415)
_UNLUCKY = (408, 500, 504)  # The image's fault or the moment's; a few tries tell which.
_TRIES = 3
_LATE = 504


@dataclass(frozen=True)
class Failure:
    """One image's. The run goes on."""

    code: str
    detail: str


class _Limits(BaseModel):
    max_image_bytes: int
    max_images: int
    timeout_seconds: float
    writer_seconds: float = 0


class _Encoder(BaseModel):
    name: str


class Served(BaseModel):
    """The part of `GET /model` that a client needs."""

    styles: list[str]
    encoder: _Encoder
    limits: _Limits
    writer: str | None = None


class Client:
    """Any error that it raises should stop the run. Call `aclose` when done."""

    def __init__(self, url: str, api_key: str | None, retry: Retry | None = None) -> None:
        self._base, self._retry, self._window = base_url(url), retry or Retry(), Window()
        # httpx refuses to start beside a socks:// proxy, even for a host that NO_PROXY exempts.
        exempt = proxy_bypass(self._base.host) or proxy_bypass(self._base.netloc.decode())
        self._proxied = not exempt and not getproxies().keys().isdisjoint((self._base.scheme, "all"))
        self._connect = partial(
            httpx.AsyncClient,
            base_url=self._base,
            headers=bearer(api_key),
            verify=httpx.create_ssl_context(),
            trust_env=self._proxied,
        )
        # An httpx client for each request in flight: a shared pool's work grows with the square of its size.
        self._idle: list[httpx.AsyncClient] = []
        self._seconds, self._has_answered = 120.0, False

    async def describe(self) -> Served:
        async def ask() -> Served:
            return _read(await self._send("/model"), Served)

        served = await self._retry(ask)
        # So that the service's own deadlines come first.
        self._seconds = served.limits.timeout_seconds + served.limits.writer_seconds + 30
        return served

    async def caption(self, image: bytes, options: Options) -> CaptionReply | Failure:
        """Only the options that were set are sent, so the rest have the service's own defaults."""
        query = options.model_dump(exclude_unset=True)
        if options.region:
            query["region"] = [",".join(map(str, box)) for box in options.region]
        return await self._retry(
            partial(self._post, httpx.URL("/caption", params=query), image, CaptionReply)
        )

    async def embed(self, subject: bytes | str, encoder: str) -> list[float] | Failure:
        """The unit vector of an image or a text, which has to be `encoder`'s."""
        reply = await self._retry(partial(self._post, httpx.URL("/embed"), subject, Embedding))
        if isinstance(reply, Failure):
            return reply
        if reply.encoder != encoder:
            raise UnicapError(f"The service's encoder changed from {encoder} to {reply.encoder}. Run again.")
        return reply.vector

    async def score(self, image: bytes, candidates: Candidates) -> Scores | Failure:
        route = httpx.URL("/score", params=candidates.model_dump())
        return await self._retry(partial(self._post, route, image, Scores))

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def _post(self, route: httpx.URL, body: bytes | str, kind: type[Body]) -> Body | Failure:
        request, tries = object(), 0
        try:
            while tries < _TRIES:
                await asyncio.sleep(tries / 2)
                async with self._window.place() as size:
                    response = await self._send(route, body)
                    # Being late in a crowd is not held against an image.
                    if response.status_code == _LATE and self._window.too_late(request, size):
                        continue
                if response.status_code not in _UNLUCKY:
                    break
                tries += 1
        finally:
            self._window.finished(request)
        if response.status_code in _BAD_IMAGE + _UNLUCKY or _is_the_writers(response):
            return _failure(response)
        return _read(response, kind)

    async def _send(self, route: httpx.URL | str, body: bytes | str | None = None) -> httpx.Response:
        try:
            http = self._idle.pop() if self._idle else self._connect()
        except (ImportError, ValueError, httpx.InvalidURL):
            raise UnicapError(UNUSABLE_PROXY) from None
        http.timeout = httpx.Timeout(self._seconds, connect=10)
        try:
            if body is None:
                response = await http.get(route)
            elif isinstance(body, str):
                response = await http.post(route, json={"text": body})
            else:
                headers = {"Content-Type": "application/octet-stream", "Content-Length": str(len(body))}
                response = await http.post(route, content=_once(body), headers=headers)
        except httpx.HTTPError as error:
            raise self._silence(str(error).rstrip(".") or type(error).__name__) from error
        finally:
            self._idle.append(http)
        # The service's own refusals are JSON.
        is_foreign = response.is_error and "json" not in response.headers.get("Content-Type", "")
        if self._proxied and is_foreign and not self._has_answered:
            raise self._silence(f"status {response.status_code}")
        self._has_answered = True
        return response

    def _silence(self, cause: str) -> UnicapError:
        through = " through the proxy" if self._proxied else ""
        detail = f"No answer from {self._base.netloc.decode()}{through}: {cause}."
        if self._has_answered:
            return BusyError(detail)
        # Not retried: a wrong address is likelier than a restart.
        bypass = f" To go past the proxy, set NO_PROXY={self._base.host}." if self._proxied else ""
        return UnicapError(f"{detail} Check --url, and that the service is running.{bypass}")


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


async def _once(image: bytes) -> AsyncIterator[bytes]:
    """httpx keeps a request in a reference cycle. A body of plain bytes would stay there until collected."""
    yield image


def _read(response: httpx.Response, kind: type[Body]) -> Body:
    status, host = response.status_code, response.url.netloc.decode()
    if status in _BUSY:
        raise BusyError(_failure(response).detail, retry_after(response.headers))
    if status == 401:
        raise UnicapError(f"{host} wants a valid API key. Set --api-key or UNICAP_API_KEY.")
    if status == 400:  # A host name that it does not answer to.
        raise UnicapError(_failure(response).detail)
    if status == 422:
        raise OptionError(_failure(response).detail)
    try:
        return TypeAdapter(kind).validate_json(response.content)
    except ValidationError as error:
        raise UnicapError(
            f"{host} did not answer {response.url.path} as unicap does (status {status}). Check --url."
        ) from error


def _is_the_writers(response: httpx.Response) -> bool:
    """Asking again would be paid for, and would end the same way."""
    return response.is_error and _failure(response).code == "writer_failed"


def _failure(response: httpx.Response) -> Failure:
    try:
        return Failure(**response.json())
    except (ValueError, TypeError):  # A proxy's own page.
        status = response.status_code
        return Failure(f"http_{status}", f"The server answered {status} {response.reason_phrase}.")
