"""The names that the server answers to. A web page can point a name of its own at it (DNS rebinding)."""

import re
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import Message, Receive, Scope, Send

from unicap.service.core.errors import Fault, ServiceError
from unicap.service.settings import Settings

# The last two are how a container reaches its host's loopback.
_LOOPBACK = ("localhost", "localhost.", "*.localhost", "host.docker.internal", "host.containers.internal")
_NO_NAME = re.compile(r"([\d.]*|\[.*\])(:\d+)?")  # An IP address cannot be pointed elsewhere.


class HostCheck:
    """A key keeps web pages out, and a server on the network has names that only its owner can list."""

    def __init__(self, settings: Settings, bound_address: str) -> None:
        names = ["*"]
        if settings.allowed_hosts or (ip_address(bound_address).is_loopback and not settings.api_key):
            names = [*_LOOPBACK, settings.host, *filter(None, settings.allowed_hosts.split(","))]
        self._check = TrustedHostMiddleware(_accept, names, www_redirect=False)

    async def __call__(self, scope: Scope, receive: Receive) -> None:
        host = Headers(scope=scope).get("host", "")

        async def refuse(_: Message) -> None:  # In place of Starlette's own reply, which names no cure.
            detail = f"Add this name to the server's --allowed-hosts (UNICAP_ALLOWED_HOSTS): {host}"
            raise ServiceError(Fault.UNKNOWN_HOST, f"The server does not answer to that Host. {detail}")

        if not _NO_NAME.fullmatch(host):
            await self._check(scope, receive, refuse)


async def _accept(scope: Scope, receive: Receive, send: Send) -> None:
    pass
