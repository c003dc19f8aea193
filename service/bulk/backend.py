"""What a run needs of whatever makes its captions, in this process or behind a URL."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from model.api.reply import CaptionReply
from model.errors import UnicapError


@dataclass(frozen=True)
class Failure:
    """One file's. The run goes on."""

    code: str
    detail: str


class BusyError(UnicapError):
    """No image can be captioned just now, and the same one may succeed later."""

    def __init__(self, detail: str, retry_after: float = 1) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Backend:
    caption: Callable[[bytes], Awaitable[CaptionReply | Failure]]  # Any error but `BusyError` stops the run.
    in_flight: int
    max_image_bytes: int
