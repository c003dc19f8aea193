"""The JSON that the REST front sends."""

from http import HTTPStatus
from typing import Self

from fastapi.responses import JSONResponse
from pydantic import BaseModel

from model.api.reply import CaptionReply
from service.core.errors import Fault, ServiceError

PROBLEM_JSON = "application/problem+json"


class Problem(BaseModel):
    """RFC 9457, with a stable `code`."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str

    @classmethod
    def of(cls, error: ServiceError) -> Self:
        status = error.fault.http_status
        title = "Client Closed Request" if error.fault is Fault.CLIENT_GONE else HTTPStatus(status).phrase
        return cls(title=title, status=status, code=error.fault.code, detail=error.detail)


class Failure(BaseModel):
    error: Problem


class CaptionsReply(BaseModel):
    results: list[CaptionReply | Failure]


class Status(BaseModel):
    status: str


def problem_response(error: ServiceError) -> JSONResponse:
    headers = {}
    if error.fault.retry_after:
        headers["Retry-After"] = str(error.fault.retry_after)
    if error.fault is Fault.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if error.fault is Fault.UPLOAD_TIMEOUT:
        headers["Connection"] = "close"
    return JSONResponse(Problem.of(error).model_dump(), error.fault.http_status, headers, PROBLEM_JSON)
