"""A vision model behind OpenAI's chat completions API. The service and `unicap-train label` share it."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import httpx2
import openai
from PIL.Image import Image

from unicap.model.contract.errors import (
    UnicapError,
    WriterBusyError,
    WriterError,
    WriterGoneError,
    WriterSetupError,
)
from unicap.model.runtime.http import UNUSABLE_PROXY, base_url, bearer, is_loopback, retry_after
from unicap.model.writers.remote.thoughts import without_thoughts

_BUSY = (408, 429, 502, 503, 504)
_THIS_PICTURE = (400, 413, 415, 422, 500)
_BAD_REQUEST = (400, 422)


@dataclass(frozen=True)
class Flags:
    """What the user calls the settings, for messages."""

    url: str
    model: str
    key: str


@dataclass(frozen=True)
class Said:
    text: str  # With no thought in it.
    cut_off: bool
    prompt_tokens: int = 0
    completion_tokens: int = 0


def as_data_url(picture: Image) -> str:
    """Only the pixels."""
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=92, comment=b"")
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


class ChatClient:
    """Every failure is a `WriterError`. Call `aclose` before the event loop ends; it can be used again."""

    def __init__(self, url: str, model: str, api_key: str | None, flags: Flags, seconds: float) -> None:
        self._url = base_url(url.rstrip("/").removesuffix("/chat/completions"), flags.url)
        self._model, self._flags, self._seconds = model, flags, seconds
        self._key, self._authorization = (api_key or "").strip(), bearer(api_key)
        self._unknown: set[str] = set()  # The fields that this server has refused.
        self._has_answered = False
        self._sdk = self._connect()

    async def aclose(self) -> None:
        await self._sdk.close()

    async def ask(self, image: str | None, text: str, max_tokens: int, **sampling: float) -> Said:
        """`image` is from `as_data_url`."""
        shown = [{"type": "image_url", "image_url": {"url": image}}] if image else []
        messages = [{"role": "user", "content": [*shown, {"type": "text", "text": text}]}]
        while True:
            wanted = {
                "reasoning_effort": "none",  # Turns thinking off in Ollama,
                "chat_template_kwargs": {"enable_thinking": False},  # and in vLLM and llama.cpp.
                "max_completion_tokens" if "max_tokens" in self._unknown else "max_tokens": max_tokens,
                **sampling,
            }
            fields = {name: value for name, value in wanted.items() if name not in self._unknown}
            try:
                return await self._complete(messages, fields)
            except openai.APIStatusError as error:
                # Hosted APIs refuse a field that their model lacks, and name it.
                named = [name for name in fields if name in _complaint(error)]
                if error.status_code not in _BAD_REQUEST or not named or named == ["max_completion_tokens"]:
                    raise self._refusal(error) from None
                self._unknown.update(set(named) - {"max_completion_tokens"})

    def _connect(self) -> openai.AsyncOpenAI:
        """The SDK's retries are off: they count tries, not seconds, and would repeat a picture's own 500.

        A picture goes only where the operator said: after no redirect, and to this machine by no proxy.
        """
        host = self._url.host
        direct = {f"all://{f'[{host}]' if ':' in host else host}": None} if is_loopback(host) else None
        try:
            return openai.AsyncOpenAI(
                base_url=str(self._url),
                api_key="unsent",
                timeout=openai.Timeout(self._seconds, connect=10),
                max_retries=0,
                http_client=httpx2.AsyncClient(mounts=direct, follow_redirects=False),
            )
        except (ImportError, ValueError, httpx2.InvalidURL):
            raise UnicapError(UNUSABLE_PROXY) from None

    async def _complete(self, messages: list[Any], fields: dict[str, Any]) -> Said:
        if self._sdk.is_closed():
            self._sdk = self._connect()
        host = self._url.netloc.decode()
        # The SDK adds headers from the OPENAI_ variables, which are not meant for this server.
        unsent = {name.lower(): openai.omit for name in (*self._sdk.default_headers, "Authorization")}
        try:
            reply = await self._sdk.chat.completions.create(
                model=self._model,
                messages=messages,
                extra_body=fields,
                extra_headers={**unsent, "Content-Type": "application/json", **self._authorization},
            )
            self._has_answered, choice = True, reply.choices[0]
            return Said(
                without_thoughts(_text(choice.message.content)),
                choice.finish_reason in ("length", "content_filter"),
                *(
                    max(0, int(getattr(reply.usage, f"{of}_tokens", 0) or 0))
                    for of in ("prompt", "completion")
                ),
            )
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "").rstrip(".") or error.message[:-1]
            silence = f"No answer from {host}: {cause}."
            if self._has_answered or isinstance(error.__cause__, httpx2.ReadTimeout):
                raise WriterGoneError(silence) from error
            advice = f"Check {self._flags.url}, and that the server is running."
            raise WriterSetupError(f"{silence} {advice}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:  # The SDK checks no reply.
            raise WriterSetupError(f"{host} did not answer with a chat completion. {self._advice}") from error

    def _refusal(self, error: openai.APIStatusError) -> WriterError:
        self._has_answered, status = True, error.status_code
        if status in (401, 403):
            return WriterSetupError(f"{self._url.netloc.decode()} wants a valid key. Set {self._flags.key}.")
        body = error.response.text.replace(self._key, "…") if self._key else error.response.text
        said = f"The server answered {status}: {body[:300]!r}."
        if status in _BUSY:
            return WriterBusyError(said, retry_after(error.response.headers))
        return WriterError(said) if status in _THIS_PICTURE else WriterSetupError(f"{said} {self._advice}")

    @property
    def _advice(self) -> str:
        return f"Check {self._flags.model}, and {self._flags.url}, which usually ends in /v1."


def _complaint(error: openai.APIStatusError) -> str:
    """Ollama's word for `reasoning_effort` is "think". A limit that is too high is not an unknown field."""
    said = error.response.text.replace("think value", "reasoning_effort")
    return (
        said
        if "max_completion_tokens" in said and "too large" not in said
        else said.replace("max_tokens", "")
    )


def _text(content: Any) -> str:
    """Mistral's API gives a list of parts, with the thoughts in parts of their own."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    text: str = content or ""
    return text
