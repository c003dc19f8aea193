"""The service's own routes."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json

from unicap.model.contract.options import parse_fields, parse_options
from unicap.model.contract.reply import CaptionReply
from unicap.model.scoring.schema import Candidates, Embedding, Scores, TextToEmbed
from unicap.service.core.description import ModelInfo
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.metrics import Timings
from unicap.service.core.service import Answer, CaptionService
from unicap.service.rest.forms import collect, parse_body
from unicap.service.rest.openapi import captioning_operation, embedding_operation, upload_operation
from unicap.service.rest.schemas import CaptionsReply, Failure, Problem, Status
from unicap.service.rest.upload import Uploads, while_connected


def caption_routes(service: CaptionService, uploads: Uploads) -> APIRouter:
    router = APIRouter()

    async def check_query(request: Request) -> None:
        """Options may come in the query, or beside the image. The first can be refused before the upload."""
        if request.scope["query_string"]:
            await service.check(parse_options(collect(request.query_params.multi_items())))

    @router.post("/caption", response_model=CaptionReply, openapi_extra=captioning_operation(several=False))
    async def caption(request: Request) -> Response:
        """Caption one image, sent as the raw body, as a multipart field, or as base64 in JSON."""
        await check_query(request)
        async with uploads.form(request, parse_body) as form:
            work = service.caption(form.one_image(), parse_options(form.fields))
            answer = await while_connected(request, work)
        return _timed_reply(answer.caption, answer.timings)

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

    scoring = upload_operation(fields=Candidates, required=["image", "caption"])

    @router.post("/score", response_model=Scores, openapi_extra=scoring)
    async def score(request: Request) -> Response:
        """Rate how true each caption is of one image. The texts may also come in the query."""
        async with uploads.form(request, parse_body) as form:
            work = service.score(form.one_image(), parse_fields(Candidates, form.fields))
            return _timed_reply(*await while_connected(request, work))

    @router.post("/embed", response_model=Embedding, openapi_extra=embedding_operation())
    async def embed(request: Request) -> Response:
        """The unit vector of one image, or of a text. The two kinds can be compared."""
        async with uploads.form(request, parse_body) as form:
            image = form.one_image() if any(form.images) else None
            work = service.embed(image, parse_fields(TextToEmbed, form.fields).text)
            return _timed_reply(*await while_connected(request, work))

    previewing = upload_operation(raw=True)
    previewing["responses"]["200"] = {"content": {"image/jpeg": {}}}

    @router.post("/preview", response_class=Response, openapi_extra=previewing)
    async def preview(request: Request) -> Response:
        """The picture as the service sees it, upright, as a JPEG of up to 1,024 pixels a side."""
        async with uploads.form(request, parse_body) as form:
            jpeg = await while_connected(request, service.preview(form.one_image()))
        return Response(jpeg, media_type="image/jpeg")

    @router.get("/model")
    async def model() -> ModelInfo:
        """The bundle's styles and encoder, and this server's limits."""
        return service.describe()

    return router


def probe_routes(service: CaptionService) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz")
    async def healthz() -> Status:
        """The process is alive."""
        return Status(status="ok")

    @router.head("/readyz", include_in_schema=False)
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


def _timed_reply(reply: object, timings: Timings) -> Response:
    stages = ", ".join(f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in timings.items())
    return Response(to_json(reply), headers={"Server-Timing": stages}, media_type="application/json")
