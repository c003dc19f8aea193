"""A teacher behind OpenAI's chat completions API."""

import asyncio
import base64
import io
from collections.abc import Sequence
from functools import partial

import httpx2
import openai
from openai.types.chat import ChatCompletionUserMessageParam
from PIL.Image import Image

from unicap.model.api.client import UNUSABLE_PROXY, Failure, base_url, bearer
from unicap.model.api.pacing import BusyError, Retry, retry_after
from unicap.model.contract.errors import UnicapError
from unicap.train.labelling.settings import PROMPT, LabelSettings
from unicap.train.labelling.teacher import finished_part

_BUSY = (408, 429, 502, 503, 504)
_THIS_PICTURE = (400, 413, 415, 422, 500)
_CHECK = "Check --teacher, and --url, which usually ends in /v1."


class ServerTeacher:
    def __init__(self, url: str, settings: LabelSettings) -> None:
        self._url, self._settings = base_url(url.rstrip("/").removesuffix("/chat/completions")), settings
        self._retry, self._has_answered = Retry(settings.patience, "--patience"), False

    def caption(self, pictures: Sequence[Image]) -> list[list[str] | Failure]:
        async def caption_all() -> list[list[str] | Failure]:
            async with self._connect() as client:
                return await asyncio.gather(*(self._caption(client, picture) for picture in pictures))

        return asyncio.run(caption_all())

    def _connect(self) -> openai.AsyncOpenAI:
        """The SDK's retries are off: they count tries, not seconds, and would repeat a picture's own 500."""
        timeout = openai.Timeout(300, connect=10)
        try:
            return openai.AsyncOpenAI(
                base_url=str(self._url), api_key="unsent", timeout=timeout, max_retries=0
            )
        except (ImportError, ValueError, httpx2.InvalidURL):
            raise UnicapError(UNUSABLE_PROXY) from None

    async def _caption(self, client: openai.AsyncOpenAI, picture: Image) -> list[str] | Failure:
        settings, jpeg = self._settings, io.BytesIO()
        picture.save(jpeg, "JPEG", quality=92)
        image = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
        question = ChatCompletionUserMessageParam(
            role="user",
            content=[
                {"type": "image_url", "image_url": {"url": image}},
                {"type": "text", "text": settings.prompt or PROMPT},
            ],
        )
        captions = []
        # A request for each caption, since not every server knows `n`.
        for temperature in (0, *[settings.temperature] * settings.samples):
            answer = await self._retry(partial(self._ask, client, question, temperature))
            if isinstance(answer, Failure):
                return answer
            captions.append(answer)
        return captions

    async def _ask(
        self, client: openai.AsyncOpenAI, question: ChatCompletionUserMessageParam, temperature: float
    ) -> str | Failure:
        settings, host = self._settings, self._url.netloc.decode()
        # The SDK adds headers from the OPENAI_ variables, which are not meant for this server.
        unsent = {name.lower(): openai.omit for name in (*client.default_headers, "Authorization")}
        try:
            reply = await client.chat.completions.create(
                model=settings.teacher,
                messages=[question],
                temperature=temperature,
                max_tokens=settings.max_tokens,
                extra_headers={**unsent, "Content-Type": "application/json", **bearer(settings.api_key)},
            )
            self._has_answered, choice = True, reply.choices[0]
            return finished_part(choice.message.content or "", choice.finish_reason == "length")
        except openai.APIConnectionError as error:
            silence = (
                f"No answer from {host}: {str(error.__cause__ or '').rstrip('.') or error.message[:-1]}."
            )
            if self._has_answered:
                raise BusyError(silence) from error
            raise UnicapError(f"{silence} Check --url, and that the server is running.") from error
        except openai.APIStatusError as error:
            self._has_answered, status = True, error.status_code
            said = f"The server answered {status}: {error.response.text[:300]!r}."
            if status in _BUSY:
                raise BusyError(said, retry_after(error.response.headers)) from error
            if status in _THIS_PICTURE:
                return Failure("refused", said)
            if status in (401, 403):
                raise UnicapError(
                    f"{host} wants a valid key. Set --api-key or UNICAP_TEACHER_API_KEY."
                ) from None
            raise UnicapError(f"{said} {_CHECK}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:  # The SDK checks no reply.
            raise UnicapError(f"{host} did not answer with a chat completion. {_CHECK}") from error
