"""Failures that a user can cause and cure. Each message names the cause and the cure."""

from dataclasses import dataclass


class UnicapError(Exception):
    """A failure to report in words, without a traceback."""


class ImageError(UnicapError):
    """The bytes cannot be turned into a picture."""


class EmptyImageError(ImageError):
    pass


class DamagedImageError(ImageError):
    pass


class UnsupportedImageError(ImageError):
    pass


class ImageTooLargeError(ImageError):
    pass


@dataclass(frozen=True)
class FieldProblem:
    name: str  # The option's.
    detail: str  # It leaves the name out, so that a form can put it beside a label of its own.


class OptionError(UnicapError):
    """A style or a decoding setting that this bundle cannot honour."""

    def __init__(self, message: str, *fields: FieldProblem) -> None:
        super().__init__(message)
        self.fields = fields


class BundleError(UnicapError):
    """A bundle that is missing, damaged or from a newer format."""


class EncoderError(UnicapError):
    """The CLIP encoder cannot be loaded, or is not the one that the bundle needs."""


class EncoderUnavailableError(EncoderError):
    """A remote encoder cannot be reached just now."""


class EncoderBusyError(EncoderError):
    """A remote encoder's queue is full."""


class GpuLostError(EncoderError):
    """CUDA has failed for good in this process. Only a new process can use the GPU."""


class DataError(UnicapError):
    """A caption file, a recipe or a cache that cannot be used."""


class WriterError(UnicapError):
    """The user's own large model gave no caption of this picture."""


class WriterRejectedError(WriterError):
    """It answered, and the answers failed the checks."""


class WriterSetupError(WriterError):
    """Its address, its model's name or its key is wrong, so no picture would fare better."""


class WriterBusyError(WriterError):
    """It may answer later. `retry_after` is in seconds, and is None unless the server itself said so."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class WriterGoneError(WriterBusyError):
    """It has answered before, and now does not."""


class WriterFullError(WriterBusyError):
    """Too many pictures are waiting for it."""
