"""The one table of what can go wrong, for every transport."""

import logging
from collections.abc import Sequence
from enum import Enum

from unicap.model.contract import errors

_MOST_FIELDS = 32

logger = logging.getLogger(__name__)


class Fault(Enum):
    """A stable code, its HTTP status and its gRPC status."""

    EMPTY_IMAGE = ("empty_image", 400, "INVALID_ARGUMENT")
    DAMAGED_IMAGE = ("damaged_image", 400, "INVALID_ARGUMENT")
    MALFORMED_REQUEST = ("malformed_request", 400, "INVALID_ARGUMENT")
    UNKNOWN_HOST = ("unknown_host", 400, "INVALID_ARGUMENT")
    UNAUTHORIZED = ("unauthorized", 401, "UNAUTHENTICATED")
    NOT_FOUND = ("not_found", 404, "NOT_FOUND")
    METHOD_NOT_ALLOWED = ("method_not_allowed", 405, "UNIMPLEMENTED")
    UPLOAD_TIMEOUT = ("upload_timeout", 408, "DEADLINE_EXCEEDED")
    TOO_LARGE = ("too_large", 413, "RESOURCE_EXHAUSTED")
    UNSUPPORTED_IMAGE = ("unsupported_image", 415, "INVALID_ARGUMENT")
    BAD_PARAMETER = ("bad_parameter", 422, "INVALID_ARGUMENT")
    QUEUE_FULL = ("queue_full", 429, "RESOURCE_EXHAUSTED")
    CLIENT_GONE = ("client_gone", 499, "CANCELLED")
    INTERNAL = ("internal", 500, "INTERNAL")
    WRITER_FAILED = ("writer_failed", 502, "FAILED_PRECONDITION")
    WRITER_UNAVAILABLE = ("writer_unavailable", 503, "UNAVAILABLE")
    NOT_READY = ("not_ready", 503, "UNAVAILABLE")
    DEADLINE_EXCEEDED = ("deadline_exceeded", 504, "DEADLINE_EXCEEDED")

    def __init__(self, code: str, http_status: int, grpc_status: str) -> None:
        self.code, self.http_status, self.grpc_status = code, http_status, grpc_status

    @property
    def retry_after(self) -> int | None:
        """Seconds to wait, where the same request may then succeed."""
        return 1 if self in (Fault.QUEUE_FULL, Fault.NOT_READY, Fault.WRITER_UNAVAILABLE) else None


class ServiceError(errors.UnicapError):
    def __init__(self, fault: Fault, detail: str, fields: Sequence[errors.FieldProblem] = ()) -> None:
        self.fault, self.detail = fault, _quotable(detail)
        self.fields = [
            errors.FieldProblem(_quotable(one.name), _quotable(one.detail)) for one in fields[:_MOST_FIELDS]
        ]
        super().__init__(self.detail)


def _quotable(text: str) -> str:
    """Errors quote the caller, whose text may be long or hold lone surrogates."""
    return text[:600].encode(errors="replace").decode()


_FAULTS = (
    (errors.EmptyImageError, Fault.EMPTY_IMAGE),
    (errors.DamagedImageError, Fault.DAMAGED_IMAGE),
    (errors.UnsupportedImageError, Fault.UNSUPPORTED_IMAGE),
    (errors.ImageTooLargeError, Fault.TOO_LARGE),
    (errors.OptionError, Fault.BAD_PARAMETER),
    (errors.EncoderBusyError, Fault.QUEUE_FULL),
    (errors.EncoderError, Fault.NOT_READY),
    (errors.WriterFullError, Fault.QUEUE_FULL),
    (errors.WriterBusyError, Fault.WRITER_UNAVAILABLE),
    (errors.WriterError, Fault.WRITER_FAILED),
)


def as_service_error(error: Exception) -> ServiceError:
    """Anything unforeseen is logged here, and reaches the caller without its insides."""
    if isinstance(error, ServiceError):
        return error
    for kind, fault in _FAULTS:
        if isinstance(error, kind):
            return ServiceError(fault, str(error), getattr(error, "fields", ()))
    logger.error("Unexpected failure", exc_info=error)
    return ServiceError(Fault.INTERNAL, "The server failed. Its log has the cause, under this request's id.")
