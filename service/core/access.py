"""What both transports do around a request: its id, its key, its log line and its metrics."""

import hashlib
import hmac
import logging
import re
import secrets
import time
from contextvars import ContextVar

from pydantic import SecretStr

from unicap.model.contract.errors import UnicapError
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.metrics import Metrics

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)

logger = logging.getLogger("unicap.requests")


class Keys:
    def __init__(self, setting: SecretStr | None) -> None:
        keys = [] if setting is None else [key.strip() for key in setting.get_secret_value().split(",")]
        if not all(keys):
            raise UnicapError("--api-key holds an empty key. Give a key, or leave the setting out.")
        self._digests = [_digest(key.encode()) for key in keys]

    def check(self, authorization: bytes) -> None:
        """Digests are compared, all of them, so the time taken tells nothing of a key or its length."""
        scheme, _, key = authorization.partition(b" ")
        given = _digest(key.strip())
        matches = sum(hmac.compare_digest(given, digest) for digest in self._digests)
        if self._digests and not (matches and scheme.lower() == b"bearer"):
            detail = "The API key is missing or wrong. Send the header Authorization: Bearer KEY."
            raise ServiceError(Fault.UNAUTHORIZED, detail)


class Visit:
    """One request. The log gets its id, route, outcome and time, and nothing else that the caller sent."""

    def __init__(self, transport: str, offered_id: str) -> None:
        self.id = offered_id if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", offered_id) else secrets.token_hex(16)
        self.fault: Fault | None = None
        self._transport, self._started = transport, time.perf_counter()
        REQUEST_ID.set(self.id)

    def finish(self, route: str, metrics: Metrics) -> None:
        seconds = time.perf_counter() - self._started
        code = self.fault.code if self.fault else "ok"
        metrics.requests.labels(self._transport, route, code).inc()
        if self.fault:
            metrics.errors.labels(code).inc()
        else:
            metrics.request_seconds.labels(self._transport, route).observe(seconds)
        fields = {"transport": self._transport, "route": route, "code": code, "ms": round(1000 * seconds, 1)}
        logger.info("request", extra={"fields": fields})


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
