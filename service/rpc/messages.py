"""From protobuf messages to the core's values, and back."""

from dataclasses import dataclass, field
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message

from unicap.model.contract.boxes import Box
from unicap.model.contract.reply import CaptionReply
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.rpc import unicap_pb2 as pb


@dataclass(frozen=True)
class Request:
    """A message's values. The message itself is let go, since it holds a second copy of the image."""

    id: str = ""
    image: bytes | None = None
    fields: dict[str, object] = field(default_factory=dict)
    size: int = 0
    problem: str | None = None  # Why it could not be parsed. In a stream, that fails only its own result.

    def checked_size(self) -> int:
        if self.problem:
            raise ServiceError(Fault.MALFORMED_REQUEST, self.problem)
        return self.size


async def read_request(context: Any, kind: type[Message]) -> Request | None:
    """None at the end of the stream."""
    if (data := await context.read()) is grpc.aio.EOF:
        return None
    try:
        fields = {field.name: _plain(value) for field, value in kind.FromString(data).ListFields()}
    except DecodeError:
        return Request(problem=f"The message is not a {kind.__name__}.")
    return Request(fields.pop("id", ""), fields.pop("image", None), fields, len(data))


def _plain(value: Any) -> Any:
    if isinstance(value, pb.Box):
        return value.x0, value.y0, value.x1, value.y1
    return value if isinstance(value, str | bytes | int | float) else [_plain(one) for one in value]


def caption_response(caption: CaptionReply) -> pb.CaptionResponse:
    reply = caption.model_dump()
    for part in (*reply["text"], *reply.get("details", ())):
        part["box"] = _box(part["box"])
    reply["regions"] = [_box(box) for box in caption.regions]
    return pb.CaptionResponse(**reply)


def _box(box: Box) -> pb.Box:
    x0, y0, x1, y1 = box
    return pb.Box(x0=x0, y0=y0, x1=x1, y1=y1)
