"""OpenAPI for routes that read their own bodies, which FastAPI cannot infer."""

from typing import Any

from pydantic import BaseModel

from unicap.model.contract.options import Options
from unicap.model.scoring.schema import Candidates, TextToEmbed
from unicap.service.rest.schemas import PROBLEM_JSON, Problem

_BINARY = (("type", "string"), ("format", "binary"))
# What the form in /docs starts with. Left to itself, it would send "string" as a text beside the image.
_FILLED: dict[str, dict[str, object]] = {
    "caption": {"examples": [["A dog on a beach."]]},
    "reference": {},
    "text": {"examples": [""]},
}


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
    return _operation("images" if several else "image", raw=not several) | {"parameters": parameters}


def scoring_operation() -> dict[str, Any]:
    return _operation(fields=Candidates, required=["image", "caption"])


def embedding_operation() -> dict[str, Any]:
    described = _operation(fields=TextToEmbed, required=[], raw=True)
    described["requestBody"]["content"]["application/json"]["example"] = {"text": "a dog on a beach"}
    return described


def preview_operation() -> dict[str, Any]:
    described = _operation(raw=True)
    described["responses"]["200"] = {"content": {"image/jpeg": {}}}
    return described


def _operation(
    name: str = "image",
    fields: type[BaseModel] | None = None,
    required: list[str] | None = None,
    raw: bool = False,
) -> dict[str, Any]:
    def holding(image: dict[str, str]) -> dict[str, Any]:
        properties: dict[str, object] = {
            name: {"type": "array", "items": image} if name == "images" else image
        }
        for field, schema in (fields.model_json_schema()["properties"] if fields else {}).items():
            properties[field] = _not_null(schema) | {"description": schema["description"]} | _FILLED[field]
        names = [name] if required is None else required
        return {"schema": {"type": "object", "properties": properties, "required": names}}

    text = {"type": "string", "description": "base64"}
    content = {"multipart/form-data": holding(dict(_BINARY)), "application/json": holding(text)}
    if fields:  # Or the form joins a list's items with commas.
        content["multipart/form-data"]["encoding"] = {one: {"explode": True} for one in fields.model_fields}
    if raw:
        content["application/octet-stream"] = {"schema": dict(_BINARY)}
    # The one schema that `Problem` refers to is written in place, since this one is not a component.
    schema = Problem.model_json_schema()
    schema["properties"]["fields"]["items"] = schema.pop("$defs")["FieldProblem"]
    return operation(content, {"description": "An error.", "content": {PROBLEM_JSON: {"schema": schema}}})


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query cannot say null; it leaves the parameter out."""
    result: dict[str, Any] = schema["anyOf"][0] if "anyOf" in schema else schema
    return result
