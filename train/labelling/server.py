"""A teacher behind OpenAI's chat completions API."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

from PIL.Image import Image

from unicap.model.api.client import Failure
from unicap.model.api.pacing import BusyError, Retry
from unicap.model.contract.errors import WriterBusyError, WriterError, WriterSetupError
from unicap.model.writers.remote.client import ChatClient, Flags, as_data_url
from unicap.train.labelling.settings import PROMPT, LabelSettings
from unicap.train.labelling.teacher import finished_part

_FLAGS = Flags("--url", "--teacher", "--api-key or UNICAP_TEACHER_API_KEY")
_SECONDS = 300


class ServerTeacher:
    def __init__(self, url: str, settings: LabelSettings) -> None:
        self._client = ChatClient(url, settings.teacher, settings.api_key, _FLAGS, _SECONDS)
        self._settings, self._retry = settings, Retry(settings.patience, "--patience")

    def caption(self, pictures: Sequence[Image]) -> list[list[str] | Failure]:
        async def caption_all() -> list[list[str] | Failure]:
            async with aclosing(self._client):
                return await asyncio.gather(*map(self._caption, pictures))

        return asyncio.run(caption_all())

    async def _caption(self, picture: Image) -> list[str] | Failure:
        image, captions = as_data_url(picture), []
        # A request for each caption, since not every server knows `n`.
        for temperature in (0, *[self._settings.temperature] * self._settings.samples):
            answer = await self._retry(partial(self._ask, image, temperature))
            if isinstance(answer, Failure):
                return answer
            captions.append(answer)
        return captions

    async def _ask(self, image: str, temperature: float) -> str | Failure:
        prompt, tokens = self._settings.prompt or PROMPT, self._settings.max_tokens
        try:
            said = await self._client.ask(image, prompt, tokens, temperature=temperature)
        except WriterSetupError:
            raise
        except WriterBusyError as busy:
            raise BusyError(str(busy), 1 if busy.retry_after is None else busy.retry_after) from busy
        except WriterError as error:
            return Failure("refused", str(error))
        return finished_part(said.text, said.cut_off)
