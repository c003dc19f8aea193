"""Hugging Face's image-to-text API."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.service import CaptionService
from unicap.service.rest.compat.parameters import findings, options_of, style_of
from unicap.service.rest.forms import Form, decode_base64, parse_body
from unicap.service.rest.openapi import operation
from unicap.service.rest.upload import Uploads, while_connected


class GeneratedText(BaseModel, extra="allow"):
    """The first also has /caption's other findings, such as `tags`, `review` and `written_by`."""

    generated_text: str


def huggingface_routes(service: CaptionService, uploads: Uploads) -> APIRouter:
    router = APIRouter(tags=["drop-in"])
    aliases = {"max_new_tokens": "max_tokens", "num_beams": "beam_size", "num_return_sequences": "n"}

    # `path`, so that a leftover OWNER/NAME is answered with the names that there are.
    @router.post("/models/{name:path}", openapi_extra=_operation())
    async def image_to_text(name: str, request: Request) -> list[GeneratedText]:
        """Hugging Face's image-to-text API. The name is a style, or the bundle's name."""
        style = style_of(service, name)
        async with uploads.form(request, _parse) as form:
            options = options_of(style, form.fields, aliases)
            best = (await while_connected(request, service.caption(form.one_image(), options))).caption
        others = (GeneratedText(generated_text=other.caption) for other in best.alternatives)
        return [GeneratedText(generated_text=best.caption, **findings(best)), *others]

    return router


def _parse(body: bytes, content_type: str) -> Form:
    form = parse_body(body, content_type)
    images = [decode_base64(form.fields["inputs"])] if "inputs" in form.fields else form.images
    if not images:
        raise ServiceError(
            Fault.EMPTY_IMAGE, "There is no image. Send it as the body, or as base64 in inputs."
        )
    parameters = _object(form.fields, "parameters")
    # The API's schema has the first name, and transformers' pipeline the second.
    nested = _object(parameters, "generation_parameters") | _object(parameters, "generate_kwargs")
    return Form(images, nested | parameters)


def _object(fields: dict[str, Any], name: str) -> dict[str, Any]:
    value = fields.get(name) or {}
    if not isinstance(value, dict):
        raise ServiceError(Fault.BAD_PARAMETER, f"{name} must be a JSON object.")
    return {key: item for key, item in value.items() if item is not None}


def _operation() -> dict[str, Any]:
    properties = {"inputs": {"type": "string", "description": "base64"}, "parameters": {"type": "object"}}
    content = {
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        "application/json": {"schema": {"type": "object", "properties": properties, "required": ["inputs"]}},
    }
    return operation(content, {"description": "An error, in Hugging Face's shape."})
