"""OpenAI's chat completions, responses and model list."""

import time
import uuid
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from unicap.model.contract.errors import FieldProblem, OptionError
from unicap.model.contract.options import Options
from unicap.model.contract.reply import CaptionReply
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.service import CaptionService
from unicap.service.rest.compat.chat_reply import Choice, Completion, Message, Model, ModelList, Usage, events
from unicap.service.rest.compat.parameters import findings, model_names, options_of, style_of
from unicap.service.rest.compat.responses_reply import as_response, response_events
from unicap.service.rest.forms import Form, decode_base64, parse_json
from unicap.service.rest.openapi import operation
from unicap.service.rest.upload import Uploads, while_connected

_EXAMPLE_URL = "data:image/jpeg;base64,..."
_ATTACHMENTS = ("image", "image_url", "input_image", "image_file", "file", "input_file")
_NO_IMAGE = "Send me a picture, and I will caption it."
_ALIASES = (("max_completion_tokens", "max_tokens"), ("max_output_tokens", "max_tokens"))


def openai_routes(service: CaptionService, uploads: Uploads) -> APIRouter:
    router, started = APIRouter(tags=["drop-in"]), int(time.time())

    async def complete(request: Request, messages: str) -> tuple[Completion, dict[str, Any]]:
        """With the request's fields. A stream starts only after this, so a failure has its HTTP status."""
        async with uploads.form(request, partial(_parse, messages)) as form:
            fields = form.fields
            _refuse_all_but_text(fields)
            style = style_of(service, fields.get("model"))
            options = options_of(style, fields, dict(_ALIASES), fields.get(messages, ""))
            captions = await while_connected(request, _caption_all(service, form.images, options))
        return _completion(fields.get("model") or style, captions), fields

    chat = _operation("messages", {"type": "image_url", "image_url": {"url": _EXAMPLE_URL}})

    @router.post("/v1/chat/completions", response_model=Completion, openapi_extra=chat)
    async def chat_completions(request: Request) -> Response:
        """OpenAI's vision API. The model's name picks the style; its text counts with writer=always."""
        completion, fields = await complete(request, "messages")
        if fields.get("stream") is not True:
            return JSONResponse(completion.model_dump())
        asked = fields.get("stream_options")
        with_usage = isinstance(asked, dict) and asked.get("include_usage") is True
        return Response("".join(events(completion, with_usage)), media_type="text/event-stream")

    @router.post(
        "/v1/responses", openapi_extra=_operation("input", {"type": "input_image", "image_url": _EXAMPLE_URL})
    )
    async def responses(request: Request) -> Response:
        """The same, as OpenAI's Responses API. Nothing is stored."""
        completion, fields = await complete(request, "input")
        response = as_response(completion)
        if fields.get("stream") is not True:
            return JSONResponse(response)
        return Response("".join(response_events(response)), media_type="text/event-stream")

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


def _parse(name: str, body: bytes, content_type: str) -> Form:
    """The images are those of the latest message that has any. The messages are in the field `name`.

    In their place it leaves the chat's text: that of the system, and of the user's latest message.
    """
    fields = parse_json(body)
    messages = fields.pop(name, None)
    if name == "input" and fields.get("writer") != "always":  # There it is the client's system prompt.
        fields.pop("instructions", None)
    if name == "input" and isinstance(messages, str):
        return Form([], fields)
    if not (messages and isinstance(messages, list)):
        raise ServiceError(
            Fault.BAD_PARAMETER, f"{name} must be a list, with an image in one of its messages."
        )
    contents = [one.get("content", [one]) for one in reversed(messages) if isinstance(one, dict)]
    lists = [one if isinstance(one, list) else [one] for one in contents]
    if images := next(filter(None, map(_images, lists)), None):
        fields[name] = _chat_text([one for one in messages if isinstance(one, dict)])
        return Form(images, fields)
    # Clients check a server with a chat of text alone. One with an attachment must not pass for that.
    if any(isinstance(part, dict) and part.get("type") in _ATTACHMENTS for parts in lists for part in parts):
        raise ServiceError(
            Fault.EMPTY_IMAGE, "No attachment can be read. Give each as a data: URL in image_url."
        )
    return Form([], fields)


def _chat_text(messages: list[dict[str, Any]]) -> str:
    standing = [one for one in messages if one.get("role") in ("system", "developer")]
    asked = [one for one in messages if one.get("role", "user") == "user"][-1:]
    contents = [one.get("content", [one]) for one in (*standing, *asked)]
    parts = [part for one in contents for part in (one if isinstance(one, list) else [one])]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _images(parts: list[object]) -> list[bytes]:
    urls = [part["image_url"] for part in parts if isinstance(part, dict) and part.get("image_url")]
    return [decode_base64(url.get("url") if isinstance(url, dict) else url) for url in urls]


def _refuse_all_but_text(fields: dict[str, Any]) -> None:
    """A program that asks for JSON, or for a call of its tool, would take prose for that."""
    text = fields.get("text")
    formats = {"response_format": fields.get("response_format")}
    formats["text.format"] = text.get("format") if isinstance(text, dict) else None
    refused = [
        name
        for name, one in formats.items()
        if one and (one.get("type") if isinstance(one, dict) else one) != "text"
    ]
    if fields.get("tool_choice") not in (None, "none", "auto"):
        refused.append("tool_choice")
    if refused:
        detail = "This model writes only a caption, as plain text. Leave it out."
        raise OptionError(f"{refused[0]}: {detail}", FieldProblem(refused[0], detail))


async def _caption_all(service: CaptionService, images: list[bytes], options: Options) -> list[CaptionReply]:
    """A completion has no place for one image's error, so that fails the request."""
    if len(images) <= 1:
        return [(await service.caption(image, options)).caption for image in images]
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
    texts = texts or [_NO_IMAGE]
    words = sum(len(text.split()) for text in texts)
    return Completion(
        id=f"chatcmpl-{uuid.uuid4().hex}",
        created=int(time.time()),
        model=model,
        choices=[Choice(index=index, message=Message(content=text)) for index, text in enumerate(texts)],
        usage=Usage(completion_tokens=words, total_tokens=words),
        unicap=[findings(one) for one in captions],
    )


def _operation(messages: str, part: dict[str, object]) -> dict[str, Any]:
    properties = {
        "model": {"type": "string"},
        messages: {"type": "array", "items": {"type": "object"}},
        "stream": {"type": "boolean"},
    }
    body = {
        "schema": {"type": "object", "properties": properties, "required": [messages]},
        "example": {"model": "starter", messages: [{"role": "user", "content": [part]}]},
    }
    error = {"description": "An error, in OpenAI's shape."}
    return operation({"application/json": body}, error, {"200": {"content": {"text/event-stream": {}}}})
