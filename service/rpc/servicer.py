"""The methods of unicap.v1.Captioner.

All are registered as taking a stream, which looks the same on the wire. That way a handler runs before
its message is read, and can refuse a wrong key or a full queue without receiving the image.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from model.options import Options, parse_fields, parse_options
from model.scoring.scorer import Candidates
from service.core.access import Keys, Visit
from service.core.errors import Fault, ServiceError, as_service_error
from service.core.racing import unless
from service.core.service import CaptionService
from service.rpc import unicap_pb2 as pb
from service.settings import Settings

SERVICE = "unicap.v1.Captioner"
_STREAM_WINDOW = 16  # Images of one stream in the queue at once; past it, the stream is not read.

M = TypeVar("M", bound=Message)
Context = Any  # grpc.aio.ServicerContext


class Servicer:
    def __init__(self, service: CaptionService, settings: Settings, keys: Keys) -> None:
        self._service, self._settings, self._keys = service, settings, keys

    def handlers(self) -> Any:
        unary, stream = grpc.stream_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        methods = {
            "Caption": unary(self._caption, None, pb.CaptionResponse.SerializeToString),
            "CaptionStream": stream(self._caption_stream, None, pb.CaptionResult.SerializeToString),
            "Score": unary(self._score, None, pb.ScoreResponse.SerializeToString),
            "GetModel": unary(self._get_model, None, pb.Model.SerializeToString),
        }
        return grpc.method_handlers_generic_handler(SERVICE, methods)

    async def _caption(self, _: object, context: Context) -> pb.CaptionResponse:
        async with self._visit("Caption", context):
            return await self._answer(await self._receive(context, pb.CaptionRequest))

    async def _score(self, _: object, context: Context) -> pb.ScoreResponse:
        async with self._visit("Score", context):
            request = await self._receive(context, pb.ScoreRequest)
            texts = {"caption": list(request.caption), "reference": list(request.reference)}
            with self._service.admission.upload() as count:
                count(len(image := request.image))
                scores = await self._service.score(image, parse_fields(Candidates, texts))
            return pb.ScoreResponse(**asdict(scores))

    async def _receive(self, context: Context, kind: type[M]) -> M:
        await self._service.check(Options())
        try:
            async with asyncio.timeout(self._settings.whole_upload_timeout):
                return await _read(context, kind) or kind()
        except TimeoutError:
            raise ServiceError(Fault.UPLOAD_TIMEOUT, "The upload stalled. Send it again.") from None

    async def _get_model(self, _: object, context: Context) -> pb.Model:
        async with self._visit("GetModel", context):
            return pb.Model(**self._service.describe().model_dump())

    async def _caption_stream(self, _: object, context: Context) -> None:
        async with self._visit("CaptionStream", context):
            window = asyncio.Semaphore(min(_STREAM_WINDOW, self._settings.max_queue))
            results: asyncio.Queue[asyncio.Task[pb.CaptionResult] | None] = asyncio.Queue()

            async def write() -> None:
                while result := await results.get():
                    await context.write(await result)
                    window.release()

            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(write())
                    while await window.acquire() and (request := await self._read_until_drain(context)):
                        results.put_nowait(tasks.create_task(self._result(request)))
                    results.put_nowait(None)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            if self._service.draining.is_set():
                raise ServiceError(Fault.NOT_READY, "The server is stopping. Resend what has no result.")

    async def _read_until_drain(self, context: Context) -> pb.CaptionRequest | None:
        draining = self._service.draining
        return None if draining.is_set() else await unless(draining.wait(), _read(context, pb.CaptionRequest))

    async def _result(self, request: pb.CaptionRequest) -> pb.CaptionResult:
        try:
            return pb.CaptionResult(id=request.id, response=await self._answer(request))
        except Exception as error:
            failure = self._service.count_failure(error)
        return pb.CaptionResult(id=request.id, error=pb.Error(code=failure.fault.code, detail=failure.detail))

    async def _answer(self, request: pb.CaptionRequest) -> pb.CaptionResponse:
        fields = {field.name: value for field, value in request.ListFields()}
        image = fields.pop("image", b"")
        fields.pop("id", None)
        fields["region"] = [(box.x0, box.y0, box.x1, box.y1) for box in request.region]
        with self._service.admission.upload() as count:
            count(len(image))
            answer = await self._service.caption(image, parse_options(fields))
        reply = answer.caption.model_dump()
        reply["regions"] = [pb.Box(x0=x0, y0=y0, x1=x1, y1=y1) for x0, y0, x1, y1 in answer.caption.regions]
        return pb.CaptionResponse(**reply)

    @asynccontextmanager
    async def _visit(self, method: str, context: Context) -> AsyncIterator[None]:
        """gRPC cancels the handler when its client leaves or its deadline passes."""
        metadata = dict(context.invocation_metadata())
        visit = Visit("grpc", metadata.get("x-request-id", ""))
        trailers = [("x-request-id", visit.id)]
        context.set_trailing_metadata(tuple(trailers))
        try:
            self._keys.check(metadata.get("authorization", "").encode())
            yield
        except asyncio.CancelledError:
            left = context.time_remaining()
            visit.fault = Fault.DEADLINE_EXCEEDED if left is not None and left < 0.05 else Fault.CLIENT_GONE
            raise
        except Exception as error:
            failure = as_service_error(error)
            visit.fault = fault = failure.fault
            trailers.append(("unicap-code", fault.code))
            if fault.retry_after:
                trailers.append(("retry-after", str(fault.retry_after)))
            await context.abort(grpc.StatusCode[fault.grpc_status], failure.detail, tuple(trailers))
        finally:
            visit.finish(method, self._service.metrics)


async def _read(context: Context, kind: type[M]) -> M | None:
    data = await context.read()
    try:
        return None if data is grpc.aio.EOF else kind.FromString(data)
    except DecodeError:
        raise ServiceError(Fault.MALFORMED_REQUEST, f"The message is not a {kind.__name__}.") from None
