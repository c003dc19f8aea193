"""The service's own routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from model.api.reply import CaptionReply
from model.options import Options, parse_fields, parse_options
from model.scoring.scorer import Candidates, Scores
from service.core.description import ModelInfo, describe
from service.core.errors import Fault, ServiceError
from service.core.metrics import Timings
from service.core.service import Answer, CaptionService
from service.rest.forms import Form, collect, parse_body
from service.rest.openapi import captioning_operation, scoring_operation
from service.rest.schemas import CaptionsReply, Failure, Problem, Status
from service.rest.upload import uploaded, while_connected
from service.settings import Settings


def caption_routes(service: CaptionService, settings: Settings) -> APIRouter:
    router = APIRouter()

    @asynccontextmanager
    async def received(request: Request) -> AsyncIterator[tuple[list[bytes], Options]]:
        """Options may come in the query, or beside the image in a form or in JSON."""
        query = collect(request.query_params.multi_items())
        service.check(parse_options(query))
        async with uploaded(request, service, settings) as body:
            form = await _read_form(request, body)
            yield form.images, parse_options(query | form.fields)

    @router.post("/caption", openapi_extra=captioning_operation(several=False))
    async def caption(request: Request, response: Response) -> CaptionReply:
        """Caption one image, sent as the raw body, as a multipart field, or as base64 in JSON."""
        async with received(request) as (images, options):
            if len(images) > 1:
                raise ServiceError(
                    Fault.BAD_PARAMETER, "/caption takes one image. Send several to /captions."
                )
            answer = await while_connected(request, service.caption(images[0], options))
        response.headers["Server-Timing"] = server_timing(answer.timings)
        return answer.caption

    @router.post("/captions", openapi_extra=captioning_operation(several=True))
    async def captions(request: Request) -> CaptionsReply:
        """Caption several images. Each gets a result or an error, in order."""
        async with received(request) as (images, options):
            answers = await while_connected(request, service.caption_each(images, options))
        return CaptionsReply(
            results=[
                one.caption if isinstance(one, Answer) else Failure(error=Problem.of(one)) for one in answers
            ]
        )

    @router.post("/score", openapi_extra=scoring_operation())
    async def score(request: Request) -> Scores:
        """Rate how true each caption is of one image. The texts may also come in the query."""
        service.check(Options())
        async with uploaded(request, service, settings) as body:
            form = await _read_form(request, body)
            if len(form.images) > 1:
                raise ServiceError(Fault.BAD_PARAMETER, "/score takes one image. Send each on its own.")
            candidates = parse_fields(Candidates, collect(request.query_params.multi_items()) | form.fields)
            return await while_connected(request, service.score(form.images[0], candidates))

    @router.get("/model")
    async def model() -> ModelInfo:
        """The bundle's styles and encoder, and this server's limits."""
        return describe(service)

    return router


def probe_routes(service: CaptionService) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.get("/healthz")
    async def healthz() -> Status:
        """The process is alive."""
        return Status(status="ok")

    @router.get("/readyz")
    async def readyz() -> Status:
        """The service can caption; otherwise 503 with the reason."""
        if reason := service.why_not_ready():
            raise ServiceError(Fault.NOT_READY, reason)
        return Status(status="ready")

    @router.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


async def _read_form(request: Request, body: bytes) -> Form:
    form = await asyncio.to_thread(parse_body, body, request.headers.get("content-type", ""))
    if not form.images:
        raise ServiceError(Fault.EMPTY_IMAGE, "There is no image. Send one in a field named image.")
    return form


def server_timing(timings: Timings) -> str:
    return ", ".join(f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in timings.items())
