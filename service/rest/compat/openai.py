"""OpenAI's chat completions and model list."""

import time
import uuid
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from model.api.reply import CaptionReply
from model.options import Options
from service.core.errors import Fault, ServiceError
from service.core.service import CaptionService
from service.rest.compat.chat_reply import Choice, Completion, Message, Model, ModelList, Usage, events
from service.rest.compat.parameters import findings, model_names, options_of, style_of
from service.rest.forms import Form, decode_base64, parse_json
from service.rest.openapi import operation
from service.rest.upload import Uploads, while_connected


def openai_routes(service: CaptionService, uploads: Uploads) -> APIRouter:
    router, started = APIRouter(tags=["drop-in"]), int(time.time())

    @router.post("/v1/chat/completions", response_model=Completion, openapi_extra=_chat_operation())
    async def chat_completions(request: Request) -> Response:
        """OpenAI's vision API. The model's name picks the style; the text prompt is not followed."""
        async with uploads.form(request, _parse) as form:
            fields = form.fields
            style = style_of(service, fields.get("model"))
            options = options_of(style, fields, {"max_completion_tokens": "max_tokens"})
            captions = await while_connected(request, _caption_all(service, form.images, options))
        completion = _completion(fields.get("model") or style, captions)
        if fields.get("stream") is not True:
            return JSONResponse(completion.model_dump())
        # The stream starts only now, so that a failure still has its HTTP status, which clients retry on.
        asked = fields.get("stream_options")
        with_usage = isinstance(asked, dict) and asked.get("include_usage") is True
        return Response("".join(events(completion, with_usage)), media_type="text/event-stream")

    @router.get("/v1/models")
    async def models() -> ModelList:
        """The bundle's name, for its default style, and then every style."""
        return ModelList(data=[Model(id=name, created=started) for name in model_names(service)])

    @router.get("/v1/models/{name:path}")
    async def one_model(name: str) -> Model:
        """One entry of the list, or 404."""
        style_of(service, name)
        return Model(id=name or model_names(service)[0], created=started)

    return router


def _parse(body: bytes, content_type: str) -> Form:
    """The images are those of the latest message that has any."""
    fields = parse_json(body)
    messages = fields.pop("messages", None)
    if not isinstance(messages, list):
        raise ServiceError(Fault.BAD_PARAMETER, "messages must be a list, with an image in one of them.")
    for message in reversed(messages):
        match message:
            case {"content": list(parts)} if images := _images(parts):
                return Form(images, fields)
    detail = (
        "No message holds an image, and this model only captions. Add an image_url part with a data: URL."
    )
    raise ServiceError(Fault.EMPTY_IMAGE, detail)


def _images(parts: list[object]) -> list[bytes]:
    images = []
    for part in parts:
        match part:
            case {"image_url": {"url": url}} | {"image_url": str(url)}:
                images.append(decode_base64(url))
    return images


async def _caption_all(service: CaptionService, images: list[bytes], options: Options) -> list[CaptionReply]:
    """A completion has no place for one image's error, so that fails the request."""
    if len(images) == 1:
        return [(await service.caption(images[0], options)).caption]
    captions = []
    for number, answer in enumerate(await service.caption_each(images, options), 1):
        if isinstance(answer, ServiceError):
            raise ServiceError(answer.fault, f"Image {number}: {answer.detail}")
        captions.append(answer.caption)
    return captions


def _completion(model: str, captions: list[CaptionReply]) -> Completion:
    """A choice has a line for each image."""
    ranked = [[one.caption, *(other.caption for other in one.alternatives)] for one in captions]
    texts = ["\n".join(lines) for lines in zip(*ranked, strict=False)]  # An image may have fewer than n.
    words = sum(len(text.split()) for text in texts)
    return Completion(
        id=f"chatcmpl-{uuid.uuid4().hex}",
        created=int(time.time()),
        model=model,
        choices=[Choice(index=index, message=Message(content=text)) for index, text in enumerate(texts)],
        usage=Usage(completion_tokens=words, total_tokens=words),
        unicap=[findings(one) for one in captions],
    )


def _chat_operation() -> dict[str, Any]:
    part = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,..."}}
    properties = {
        "model": {"type": "string"},
        "messages": {"type": "array", "items": {"type": "object"}},
        "stream": {"type": "boolean"},
    }
    body = {
        "schema": {"type": "object", "properties": properties, "required": ["messages"]},
        "example": {"model": "starter", "messages": [{"role": "user", "content": [part]}]},
    }
    error = {"description": "An error, in OpenAI's shape."}
    return operation({"application/json": body}, error, {"200": {"content": {"text/event-stream": {}}}})
