"""A teacher behind OpenAI's chat completions API."""

import asyncio
import base64
import io
from collections.abc import Sequence
from functools import partial

import httpx
from PIL.Image import Image

from model.api.client import Failure, Retry, bearer
from model.api.pacing import BusyError
from model.errors import UnicapError
from train.labelling.settings import PROMPT, LabelSettings
from train.labelling.teacher import finished_part

_BUSY = (408, 429, 502, 503, 504)
_THIS_PICTURE = (400, 413, 415, 422, 500)


class ServerTeacher:
    def __init__(self, url: str, settings: LabelSettings) -> None:
        base = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/chat/completions")
        self._route, self._settings = f"{base}/chat/completions", settings
        self._headers, self._certificates = bearer(settings.api_key), httpx.create_ssl_context()
        self._retry, self._has_answered = Retry(settings.patience, "--patience"), False

    def caption(self, pictures: Sequence[Image]) -> list[list[str] | Failure]:
        async def caption_all() -> list[list[str] | Failure]:
            timeout = httpx.Timeout(300, connect=10)
            async with httpx.AsyncClient(
                headers=self._headers, timeout=timeout, verify=self._certificates
            ) as http:
                return await asyncio.gather(*(self._caption(http, picture) for picture in pictures))

        return asyncio.run(caption_all())

    async def _caption(self, http: httpx.AsyncClient, picture: Image) -> list[str] | Failure:
        settings, jpeg = self._settings, io.BytesIO()
        picture.save(jpeg, "JPEG", quality=92)
        image = {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"}
        content = [
            {"type": "image_url", "image_url": image},
            {"type": "text", "text": settings.prompt or PROMPT},
        ]
        captions = []
        # A request for each caption, since not every server knows `n`.
        for temperature in (0, *[settings.temperature] * settings.samples):
            body = {
                "model": settings.teacher,
                "messages": [{"role": "user", "content": content}],
                "temperature": temperature,
                "max_tokens": settings.max_tokens,
            }
            answer = await self._retry(partial(self._ask, http, body))
            if isinstance(answer, Failure):
                return answer
            captions.append(answer)
        return captions

    async def _ask(self, http: httpx.AsyncClient, body: object) -> str | Failure:
        try:
            response = await http.post(self._route, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            silence = f"No answer from {self._route}: {str(error).rstrip('.') or type(error).__name__}."
            if self._has_answered:
                raise BusyError(silence) from error
            raise UnicapError(f"{silence} Check --url, and that the server is running.") from error
        self._has_answered, status = True, response.status_code
        said = f"The server answered {status}: {response.text[:300]!r}."
        if status in _BUSY:
            asked = response.headers.get("Retry-After", "")
            raise BusyError(said, int(asked) if asked.isdecimal() else 1)
        if status in _THIS_PICTURE:
            return Failure("refused", said)
        if status in (401, 403):
            raise UnicapError(f"{self._route} wants a valid key. Set --api-key or UNICAP_TEACHER_API_KEY.")
        try:
            choice = response.json()["choices"][0]
            return finished_part(choice["message"]["content"] or "", choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UnicapError(f"{said} Check --teacher, and --url, which usually ends in /v1.") from error
