"""The gRPC server, with the standard health and reflection services."""

import asyncio

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from unicap.model.contract.errors import UnicapError
from unicap.service.core.access import Keys
from unicap.service.core.service import CaptionService
from unicap.service.ports import address
from unicap.service.rpc.servicer import SERVICE, Servicer
from unicap.service.settings import Settings

_ENVELOPE_BYTES = 64 * 1024
_HEALTH_EVERY_SECONDS = 0.25


class GrpcServer:
    def __init__(
        self, service: CaptionService, settings: Settings, keys: Keys, most_connections: int, share_port: bool
    ) -> None:
        """Binds the port."""
        # gRPC ends a whole call at a message over its limit. Below it, only that image is refused.
        largest = max(settings.max_image_bytes, settings.max_queue_bytes) + _ENVELOPE_BYTES
        options = [
            ("grpc.max_receive_message_length", min(largest, 2**31 - 1)),
            ("grpc.max_allowed_incoming_connections", most_connections),
            ("grpc.server_handshake_timeout_ms", min(round(1000 * settings.upload_timeout), 2**31 - 1)),
            # Unless told otherwise, a second server on the port would quietly take half the calls.
            ("grpc.so_reuseport", int(share_port)),
        ]
        where = address(settings.host, settings.grpc_port)
        self._service, self._server = service, grpc.aio.server(options=options)
        self._health = health.aio.HealthServicer()
        self._server.add_generic_rpc_handlers([Servicer(service, settings, keys).handlers()])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        try:
            self.port: int = self._server.add_insecure_port(where)
        except RuntimeError as error:
            raise UnicapError(
                f"Cannot listen on {where}; it may be in use. Choose another --grpc-port."
            ) from error

    async def start(self) -> None:
        await self._report_health()
        await self._server.start()

    async def serve(self, drain_seconds: float) -> None:
        """Until the service drains."""
        while not self._service.draining.is_set():
            await asyncio.sleep(_HEALTH_EVERY_SECONDS)
            await self._report_health()
        await self._server.stop(drain_seconds)

    async def _report_health(self) -> None:
        statuses = health_pb2.HealthCheckResponse
        status = statuses.NOT_SERVING if self._service.why_not_ready() else statuses.SERVING
        for name in ("", SERVICE):
            await self._health.set(name, status)
