"""The REST application: its routes, and what surrounds every request."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unicap.service.core.access import Keys, Visit
from unicap.service.core.errors import Fault, ServiceError, as_service_error
from unicap.service.core.service import CaptionService
from unicap.service.rest.compat.huggingface import huggingface_routes
from unicap.service.rest.compat.openai import openai_routes
from unicap.service.rest.hosts import HostCheck
from unicap.service.rest.page_routes import page_routes
from unicap.service.rest.routes import caption_routes, probe_routes
from unicap.service.rest.schemas import error_response
from unicap.service.rest.upload import Uploads
from unicap.service.settings import Settings

_HEALTH = ("/healthz", "/readyz")  # A load balancer asks for these under any name.
_PROBES = (*_HEALTH, "/metrics")  # Too frequent to log or count.


def create_app(service: CaptionService, settings: Settings, keys: Keys, hosts: HostCheck) -> FastAPI:
    app = FastAPIOffline(
        title="unicap",
        version=version("unicap"),
        redoc_url=None,
        static_url="/docs/files",
        swagger_ui_parameters={"validatorUrl": None},  # Or the page would send its address to swagger.io.
    )

    async def authorize(request: Request) -> None:
        keys.check(request.headers.get("authorization", "").encode("latin-1"))

    # HTTPBearer only puts the scheme in /docs.
    guarded = [Depends(HTTPBearer(auto_error=False)), Depends(authorize)] if settings.api_key else []
    for routes in (caption_routes, openai_routes, huggingface_routes):
        app.include_router(routes(service, Uploads(service, settings)), dependencies=guarded)
    app.include_router(probe_routes(service))
    app.include_router(page_routes())
    app.add_exception_handler(HTTPException, _no_such_route)
    app.add_middleware(_Visits, service=service, root_path=settings.root_path, hosts=hosts)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.strip().rstrip("/") for origin in settings.cors_origins.split(",")],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "Server-Timing", "X-Request-ID"],
        )
    return app


class _Visits:
    """Gives each request an id, a log line and metrics, and turns any error into a response."""

    def __init__(self, app: ASGIApp, service: CaptionService, root_path: str, hosts: HostCheck) -> None:
        self._app, self._service, self._root_path, self._hosts = app, service, root_path, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visit = scope["visit"] = Visit("rest", Headers(scope=scope).get("x-request-id", ""))

        root = scope["root_path"] = self._root_path
        if not f"{scope['path']}/".startswith(f"{root}/"):  # Some proxies strip the prefix, and some keep it.
            scope["path"] = root + scope["path"]

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-request-id", visit.id.encode())]
            await send(message)

        try:
            if scope["path"].removeprefix(root) not in _HEALTH:
                await self._hosts(scope, receive)
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            await _error_response(scope, as_service_error(error))(scope, receive, send_with_id)
        route = getattr(scope.get("route"), "path_format", "other")
        if route not in _PROBES:
            visit.finish(route, self._service.metrics)


def _error_response(scope: Scope, error: ServiceError) -> Response:
    scope["visit"].fault = error.fault
    return error_response(scope["path"].removeprefix(scope["root_path"]), error)


async def _no_such_route(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405 and error.headers:
        detail = f"This route takes {error.headers['Allow']}. /docs lists the routes."
        response = _error_response(request.scope, ServiceError(Fault.METHOD_NOT_ALLOWED, detail))
        response.headers.update(error.headers)
        return response
    return _error_response(request.scope, ServiceError(Fault.NOT_FOUND, "No such route. /docs lists them."))
