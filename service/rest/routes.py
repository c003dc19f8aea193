"""The service's own routes."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from model.api.reply import CaptionReply
from model.options import parse_fields, parse_options
from model.scoring.scorer import Candidates, Scores
from service.core.description import ModelInfo
from service.core.errors import Fault, ServiceError
from service.core.service import Answer, CaptionService
from service.rest.forms import collect, parse_body
from service.rest.openapi import captioning_operation, scoring_operation
from service.rest.schemas import CaptionsReply, Failure, Problem, Status
from service.rest.upload import Uploads, while_connected


def caption_routes(service: CaptionService, uploads: Uploads) -> APIRouter:
    router = APIRouter()

    async def check_query(request: Request) -> None:
        """Options may come in the query, or beside the image. The first can be refused before the upload."""
        await service.check(parse_options(collect(request.query_params.multi_items())))

    @router.post("/caption", openapi_extra=captioning_operation(several=False))
    async def caption(request: Request, response: Response) -> CaptionReply:
        """Caption one image, sent as the raw body, as a multipart field, or as base64 in JSON."""
        await check_query(request)
        async with uploads.form(request, parse_body) as form:
            answer = await while_connected(
                request, service.caption(form.one_image(), parse_options(form.fields))
            )
        timings = (f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in answer.timings.items())
        response.headers["Server-Timing"] = ", ".join(timings)
        return answer.caption

    @router.post("/captions", openapi_extra=captioning_operation(several=True))
    async def captions(request: Request) -> CaptionsReply:
        """Caption several images. Each gets a result or an error, in order."""
        await check_query(request)
        async with uploads.form(request, parse_body) as form:
            work = service.caption_each(form.all_images(), parse_options(form.fields))
            answers = await while_connected(request, work)
        return CaptionsReply(
            results=[
                one.caption if isinstance(one, Answer) else Failure(error=Problem.of(one)) for one in answers
            ]
        )

    @router.post("/score", openapi_extra=scoring_operation())
    async def score(request: Request) -> Scores:
        """Rate how true each caption is of one image. The texts may also come in the query."""
        async with uploads.form(request, parse_body) as form:
            work = service.score(form.one_image(), parse_fields(Candidates, form.fields))
            return await while_connected(request, work)

    @router.get("/model")
    async def model() -> ModelInfo:
        """The bundle's styles and encoder, and this server's limits."""
        return service.describe()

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
