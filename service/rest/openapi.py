"""OpenAPI for routes that read their own bodies, which FastAPI cannot infer."""

from typing import Any

from model.options import Options
from model.scoring.scorer import Candidates
from service.rest.schemas import PROBLEM_JSON, Problem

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
    described = _operation(several, {}, [])
    if not several:
        described["requestBody"]["content"]["application/octet-stream"] = {"schema": dict(_BINARY)}
    return described | {"parameters": parameters}


def scoring_operation() -> dict[str, Any]:
    return _operation(False, Candidates.model_json_schema()["properties"], ["caption"])


def _operation(several: bool, fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    def holding(image: dict[str, str]) -> dict[str, Any]:
        name, schema = ("images", {"type": "array", "items": image}) if several else ("image", image)
        return {
            "schema": {"type": "object", "properties": {name: schema} | fields, "required": [name, *required]}
        }

    text = {"type": "string", "description": "base64"}
    content = {"multipart/form-data": holding(dict(_BINARY)), "application/json": holding(text)}
    problem = {"description": "An error.", "content": {PROBLEM_JSON: {"schema": Problem.model_json_schema()}}}
    return operation(content, problem)


def _not_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query cannot say null; it leaves the parameter out."""
    result: dict[str, Any] = schema["anyOf"][0] if "anyOf" in schema else schema
    return result
