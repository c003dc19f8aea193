"""A teacher that runs in this process, through transformers."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL.Image import Image
from torch import Tensor

from unicap.model.contract.errors import DataError
from unicap.model.runtime.hardware import Hardware
from unicap.train.labelling.settings import PROMPT, LabelSettings
from unicap.train.labelling.teacher import finished_part


class LocalTeacher:
    def __init__(self, name: str, settings: LabelSettings) -> None:
        self._settings, self.device = settings, Hardware.choose(settings.device).device
        transformers.logging.set_verbosity_error()
        try:
            self.processor: Any = transformers.AutoProcessor.from_pretrained(name)
            self.tokenizer: Any = getattr(self.processor, "tokenizer", None)
            if self.tokenizer is None:  # An encoder and a decoder that were joined have no processor.
                self.processor = transformers.AutoImageProcessor.from_pretrained(name)
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.model: Any = transformers.AutoModelForImageTextToText.from_pretrained(name)
        except Exception as error:  # The hub client and transformers share no narrower base class.
            cause = str(error).strip().partition("\n")[0][:300]
            raise DataError(
                f"Cannot load {name} as an image-to-text model: {cause} "
                "Check --teacher and the connection to the model hub."
            ) from error
        self.model.to(self.device, torch.bfloat16 if self.device.type == "cuda" else torch.float32).eval()
        self.chats = bool(getattr(self.processor, "chat_template", None))
        self.tokenizer.padding_side = "left"
        if hasattr(getattr(self.processor, "image_processor", None), "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = False  # Tiles multiply the cost.
        ends = self.model.generation_config.eos_token_id
        ends = [
            *(ends if isinstance(ends, list) else [ends]),
            self.tokenizer.eos_token_id,
            self.tokenizer.sep_token_id,
        ]
        self.ends: list[int] = [token for token in ends if token is not None]
        torch.manual_seed(settings.seed)

    @property
    def prompt(self) -> str | None:
        """As the model reads it. One that does not chat, such as BLIP, needs none."""
        if not self.chats:
            return self._settings.prompt
        content = [{"type": "image"}, {"type": "text", "text": self._settings.prompt or PROMPT}]
        turn = {"role": "user", "content": content}
        return str(
            self.processor.apply_chat_template([turn], add_generation_prompt=True, enable_thinking=False)
        )

    def inputs(self, pictures: Sequence[Image]) -> dict[str, Tensor]:
        given: dict[str, Any] = {"images": [[one] for one in pictures] if self.chats else list(pictures)}
        if prompt := self.prompt:
            begun = bool(self.tokenizer.bos_token) and prompt.startswith(self.tokenizer.bos_token)
            given |= {"text": [prompt] * len(pictures), "padding": True, "add_special_tokens": not begun}
        return dict(self.processor(**given, return_tensors="pt").to(self.device, dtype=self.model.dtype))

    def caption(self, pictures: Sequence[Image]) -> list[list[str]]:
        inputs, count = self.inputs(pictures), self._settings.samples
        greedy = self._generate(inputs, do_sample=False)
        sampling = {
            "do_sample": True,
            "temperature": self._settings.temperature,
            "num_return_sequences": count,
        }
        sampled = self._generate(inputs, **sampling) if count else []
        return [[first, *sampled[row * count : (row + 1) * count]] for row, first in enumerate(greedy)]

    def _generate(self, inputs: dict[str, Tensor], **search: Any) -> list[str]:
        rows = self.model.generate(**inputs, **search, num_beams=1, max_new_tokens=self._settings.max_tokens)
        asked = inputs.get("input_ids")
        # A decoder alone repeats its prompt. Others begin with a start token, which may be their end too.
        repeats = asked is not None and torch.equal(rows[0, : asked.shape[1]], asked[0])
        written = rows[:, asked.shape[1] if repeats and asked is not None else 1 :].tolist()
        texts = self.tokenizer.batch_decode(written, skip_special_tokens=True)
        return [
            finished_part(text, set(self.ends).isdisjoint(row))
            for text, row in zip(texts, written, strict=True)
        ]
