"""What a teacher is, whether it runs here or behind a URL."""

import re
from collections.abc import Sequence
from typing import Protocol

from PIL.Image import Image

from unicap.model.api.client import Failure
from unicap.model.writers.remote.thoughts import without_thoughts


class Teacher(Protocol):
    def caption(self, pictures: Sequence[Image]) -> Sequence[list[str] | Failure]:
        """For each picture, the greedy caption and then the sampled ones. Any of them may be empty."""


def finished_part(text: str, cut_off: bool) -> str:
    """Of a text that ran into the token limit, its whole sentences: a student would learn to break off."""
    text = " ".join(without_thoughts(text).split())
    return re.sub(r"[^.!?]*$", "", text) if cut_off else text
