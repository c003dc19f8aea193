"""The methods of unicap.v1.Captioner.

All are registered as taking a stream, which looks the same on the wire. That way a handler runs before
its message is read, and can refuse a wrong key or a full queue without receiving the image.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

import grpc
from google.protobuf.message import Message

from unicap.model.contract.options import parse_fields, parse_options
from unicap.model.scoring.schema import Candidates, TextToEmbed
from unicap.service.core.access import Keys, Visit
from unicap.service.core.errors import Fault, ServiceError, as_service_error
from unicap.service.core.racing import unless
from unicap.service.core.service import CaptionService
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.rpc.messages import Request, caption_response, read_request
from unicap.service.settings import Settings

SERVICE = "unicap.v1.Captioner"
_STREAM_WINDOW = 16  # Images of one stream in the queue at once; past it, the stream is not read.
_STREAM_SHARE = 0.25  # Nor is it read while it holds this much of the queue's bytes.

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
            "Embed": unary(self._embed, None, pb.EmbedResponse.SerializeToString),
            "GetModel": unary(self._get_model, None, pb.Model.SerializeToString),
        }
        return grpc.method_handlers_generic_handler(SERVICE, methods)

    async def _caption(self, _: object, context: Context) -> pb.CaptionResponse:
        async with self._visit("Caption", context), self._received(context, pb.CaptionRequest) as request:
            return await self._answer(request)

    async def _score(self, _: object, context: Context) -> pb.ScoreResponse:
        async with self._visit("Score", context), self._received(context, pb.ScoreRequest) as request:
            candidates = parse_fields(Candidates, request.fields)
            scores, _ = await self._service.score(request.image or b"", candidates)
            return pb.ScoreResponse(**asdict(scores))

    async def _embed(self, _: object, context: Context) -> pb.EmbedResponse:
        async with self._visit("Embed", context), self._received(context, pb.EmbedRequest) as request:
            text = parse_fields(TextToEmbed, request.fields).text
            embedding, _ = await self._service.embed(request.image, text)
            return pb.EmbedResponse(**embedding.model_dump())

    async def _get_model(self, _: object, context: Context) -> pb.Model:
        async with self._visit("GetModel", context):
            return pb.Model(**self._service.describe().model_dump())

    @asynccontextmanager
    async def _received(self, context: Context, kind: type[Message]) -> AsyncIterator[Request]:
        await self._service.check()
        try:
            async with asyncio.timeout(self._settings.whole_upload_timeout):
                request = await read_request(context, kind) or Request()
        except TimeoutError:
            raise ServiceError(Fault.UPLOAD_TIMEOUT, "The upload stalled. Send it again.") from None
        with self._service.admission.upload() as count:
            count(request.checked_size())
            yield request

    async def _answer(self, request: Request) -> pb.CaptionResponse:
        answer = await self._service.caption(request.image or b"", parse_options(request.fields))
        return caption_response(answer.caption)

    async def _caption_stream(self, _: object, context: Context) -> None:
        async with self._visit("CaptionStream", context):
            admission, draining = self._service.admission, self._service.draining
            window = asyncio.Semaphore(max(1, min(_STREAM_WINDOW, admission.queue.most)))
            results: asyncio.Queue[asyncio.Task[pb.CaptionResult] | None] = asyncio.Queue()
            sizes: dict[asyncio.Task[pb.CaptionResult], int] = {}  # Of the images that are being captioned.

            async def take_next(tasks: asyncio.TaskGroup) -> bool:
                await window.acquire()
                while sum(sizes.values()) > _STREAM_SHARE * admission.bytes.most:
                    await asyncio.wait(sizes, return_when=asyncio.FIRST_COMPLETED)
                if draining.is_set():
                    return False
                if (
                    request := await unless(draining.wait(), read_request(context, pb.CaptionRequest))
                ) is None:
                    return False
                # An image is refused for want of room only if the stream's own images are not in its way.
                while sizes and not admission.bytes.has_room(request.size):
                    await asyncio.wait(sizes, return_when=asyncio.FIRST_COMPLETED)
                results.put_nowait(task := tasks.create_task(self._result(request)))
                sizes[task] = request.size
                task.add_done_callback(sizes.pop)
                return True

            async def write() -> None:
                while result := await results.get():
                    await context.write(await result)
                    window.release()

            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(write())
                    while await take_next(tasks):
                        pass
                    results.put_nowait(None)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            if draining.is_set():
                raise ServiceError(Fault.NOT_READY, "The server is stopping. Resend what has no result.")

    async def _result(self, request: Request) -> pb.CaptionResult:
        try:
            with self._service.admission.upload() as count:
                count(request.checked_size())
                return pb.CaptionResult(id=request.id, response=await self._answer(request))
        except Exception as error:
            failure = self._service.count_failure(error)
        return pb.CaptionResult(id=request.id, error=pb.Error(code=failure.fault.code, detail=failure.detail))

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
