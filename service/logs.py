"""Logs on standard error: JSON Lines for machines, short text for a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

from unicap.service.core.access import REQUEST_ID


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = dict(getattr(record, "fields", {}))
        if request_id := REQUEST_ID.get():
            fields["request_id"] = request_id
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        when = datetime.fromtimestamp(record.created, UTC)
        if self._as_json:
            head = {"time": when.isoformat(), "level": record.levelname.lower()}
            return json.dumps(head | {"message": record.getMessage()} | fields)
        pairs = (f"{name}={value}" for name, value in fields.items())
        return " ".join([f"{when.astimezone():%H:%M:%S}", record.getMessage(), *pairs])


def configure_logs(log_format: str) -> None:
    handler = logging.StreamHandler()
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("unicap").setLevel(logging.INFO)
