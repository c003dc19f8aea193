"""Captions from a running service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from model.api.reply import CaptionReply
from model.errors import OptionError, UnicapError
from model.options import Options
from service.bulk.backend import Backend, BusyError, Failure
from service.bulk.retry import Patience

Body = TypeVar("Body", bound=BaseModel)

_BUSY = (429, 502, 503)  # 502 is a proxy's word for a service that is restarting.
_BAD_IMAGE = (400, 413, 415)
_UNLUCKY = (408, 500, 504)  # The image's fault or the moment's; a few tries tell which.
_TRIES = 3


class _Limits(BaseModel):
    max_image_bytes: int
    max_images: int
    timeout_seconds: float


class _Description(BaseModel):
    styles: list[str]
    limits: _Limits


class _Problem(BaseModel):
    code: str
    detail: str


@asynccontextmanager
async def remote_backend(
    url: str, api_key: str | None, options: Options, in_flight: int | None, patience: float
) -> AsyncIterator[Backend]:
    connect = partial(
        httpx.AsyncClient, base_url=_base(url), headers=_headers(api_key), verify=httpx.create_ssl_context()
    )
    async with connect() as client:
        served = await Patience(patience).retry(partial(_describe, client))
    if options.style is not None and options.style not in served.styles:
        choices = ", ".join(served.styles)
        raise OptionError(f"There is no style {options.style!r}. Choose one of: {choices}.")
    # Past the service's own deadline, so that its answer is the one that counts.
    timeout = httpx.Timeout(served.limits.timeout_seconds + 30, connect=10)
    # A client for each image in flight: a shared pool's work grows with the square of its connections.
    idle: list[httpx.AsyncClient] = []

    async def caption(image: bytes) -> CaptionReply | Failure:
        client = idle.pop() if idle else connect(timeout=timeout)
        try:
            return await _caption(client, options, image)
        finally:
            idle.append(client)

    try:
        yield Backend(caption, in_flight or served.limits.max_images, served.limits.max_image_bytes)
    finally:
        for client in idle:
            await client.aclose()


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


async def _describe(client: httpx.AsyncClient) -> _Description:
    try:
        response = await client.get("/model", timeout=30)
    except httpx.HTTPError as error:  # Not retried: a wrong address is likelier than a restart.
        raise UnicapError(f"{_silence(client, error)} Check --url, and that the service runs.") from error
    return _read(response, _Description)


async def _caption(client: httpx.AsyncClient, options: Options, image: bytes) -> CaptionReply | Failure:
    query = options.model_dump(exclude_unset=True)
    if options.region:
        query["region"] = [",".join(map(str, box)) for box in options.region]
    for attempt in range(_TRIES):
        if attempt:
            await asyncio.sleep(attempt / 2)
        try:
            response = await client.post("/caption", params=query, content=_once(image), headers=_raw(image))
        except httpx.HTTPError as error:
            raise BusyError(_silence(client, error)) from error
        if response.status_code not in _UNLUCKY:
            break
    if response.status_code in _BAD_IMAGE + _UNLUCKY:
        return _failure(response)
    return _read(response, CaptionReply)


async def _once(image: bytes) -> AsyncIterator[bytes]:
    """httpx keeps a request in a reference cycle. A body of plain bytes would stay there until collected."""
    yield image


def _raw(image: bytes) -> dict[str, str]:
    return {"Content-Type": "application/octet-stream", "Content-Length": str(len(image))}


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
        problem = _Problem.model_validate_json(response.content)
    except ValidationError:  # A proxy's own page.
        status = response.status_code
        return Failure(f"http_{status}", f"The server answered {status} {response.reason_phrase}.")
    return Failure(problem.code, problem.detail)


def _silence(client: httpx.AsyncClient, error: httpx.HTTPError) -> str:
    cause = str(error).rstrip(".") or type(error).__name__
    return f"No answer from {client.base_url.netloc.decode()}: {cause}."
