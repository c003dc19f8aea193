"""OpenAPI for routes that read their own bodies, which FastAPI cannot infer."""

from typing import Any

from pydantic import BaseModel

from unicap.model.contract.options import Options
from unicap.model.scoring.schema import TextToEmbed
from unicap.service.rest.schemas import PROBLEM_JSON

_BINARY = (("type", "string"), ("format", "binary"))


def operation(content: object, error: object, responses: dict[str, Any] | None = None) -> dict[str, Any]:
    return {
        "requestBody": {"required": True, "content": content},
        "responses": {**(responses or {}), "default": error},
    }


def captioning_operation(several: bool) -> dict[str, Any]:
    fields = Options.model_json_schema()["properties"]
    fields["region"]["items"] = {"type": "string", "examples": ["0,0,0.5,1"]}  # As a query spells a box.
    parameters = [
        {"name": name, "in": "query", "description": schema.pop("description"), "schema": _not_null(schema)}
        for name, schema in fields.items()
    ]
    return upload_operation("images" if several else "image", raw=not several) | {"parameters": parameters}


def embedding_operation() -> dict[str, Any]:
    described = upload_operation(fields=TextToEmbed, required=[], raw=True)
    described["requestBody"]["content"]["application/json"]["example"] = {"text": "a dog on a beach"}
    return described


def upload_operation(
    name: str = "image",
    fields: type[BaseModel] | None = None,
    required: list[str] | None = None,
    raw: bool = False,
) -> dict[str, Any]:
    """Of a route that takes the picture as `name` in a form or in JSON, and with `raw` as the whole body."""

    def holding(image: dict[str, str]) -> dict[str, Any]:
        properties: dict[str, object] = {
            name: {"type": "array", "items": image} if name == "images" else image
        }
        for field, schema in (fields.model_json_schema()["properties"] if fields else {}).items():
            properties[field] = _not_null(schema)
        names = [name] if required is None else required
        return {"schema": {"type": "object", "properties": properties, "required": names}}

    text = {"type": "string", "description": "base64"}
    content = {"multipart/form-data": holding(dict(_BINARY)), "application/json": holding(text)}
    if fields:  # Or the form joins a list's items with commas.
        content["multipart/form-data"]["encoding"] = {one: {"explode": True} for one in fields.model_fields}
    if raw:
        content["application/octet-stream"] = {"schema": dict(_BINARY)}
    problem = {"schema": {"$ref": "#/components/schemas/Problem"}}  # FastAPI lists it, as part of /captions.
    return operation(content, {"description": "An error.", "content": {PROBLEM_JSON: problem}})


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query cannot say null; it leaves the parameter out."""
    notes: dict[str, Any] = {key: schema[key] for key in ("description", "examples") if key in schema}
    return {**schema["anyOf"][0], **notes} if "anyOf" in schema else schema
