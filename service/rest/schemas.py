"""The JSON that the REST front sends."""

from http import HTTPStatus
from typing import Self

from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from unicap.model.contract.errors import FieldProblem
from unicap.model.contract.reply import CaptionReply
from unicap.service.core.errors import Fault, ServiceError

PROBLEM_JSON = "application/problem+json"
_HEADERS = {Fault.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"}, Fault.UPLOAD_TIMEOUT: {"Connection": "close"}}


class Problem(BaseModel):
    """RFC 9457, with a stable `code`."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    fields: list[FieldProblem] = Field(
        [], exclude_if=lambda fields: not fields, description="The options at fault."
    )

    @classmethod
    def of(cls, error: ServiceError) -> Self:
        status = error.fault.http_status
        title = "Client Closed Request" if error.fault is Fault.CLIENT_GONE else HTTPStatus(status).phrase
        return cls(
            title=title, status=status, code=error.fault.code, detail=error.detail, fields=error.fields
        )


class Failure(BaseModel):
    error: Problem


class CaptionsReply(BaseModel):
    results: list[CaptionReply | Failure]


class Status(BaseModel):
    status: str


def error_response(path: str, error: ServiceError) -> JSONResponse:
    """In the shape of whichever API the path belongs to."""
    fault, headers = error.fault, dict(_HEADERS.get(error.fault, {}))
    if fault.retry_after:
        headers["Retry-After"] = str(fault.retry_after)
    status = 400 if fault is Fault.BAD_PARAMETER else fault.http_status  # As both drop-in APIs have it.
    if path.startswith("/v1/"):  # OpenAI's
        kind = "server" if status >= 500 else "rate_limit" if status == 429 else "invalid_request"
        param = error.fields[0].name if error.fields else None
        body = {"message": error.detail, "type": f"{kind}_error", "param": param, "code": fault.code}
        return JSONResponse({"error": body}, status, headers)
    if path.startswith("/models/"):  # Hugging Face's
        return JSONResponse({"error": error.detail}, status, headers)
    return JSONResponse(Problem.of(error).model_dump(), fault.http_status, headers, PROBLEM_JSON)
