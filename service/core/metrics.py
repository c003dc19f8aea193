"""Prometheus metrics. Every label's values come from a fixed set, never from a request."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from service.core.errors import Fault

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30)

Timings = dict[str, float]  # Seconds that one image spent in each stage; in the model's, with its batch.


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        where = ["transport", "route"]
        seconds = partial(Histogram, registry=registry, buckets=_SECONDS)
        self.requests = Counter("unicap_requests", "Requests answered.", [*where, "code"], registry=registry)
        self.request_seconds = seconds("unicap_request_seconds", "Time to a successful answer.", where)
        self.stage_seconds = seconds("unicap_stage_seconds", "An image's time in a stage.", ["stage"])
        self.batch_size = Histogram(
            "unicap_batch_size", "Images in a batch.", registry=registry, buckets=[2**n for n in range(9)]
        )
        self.errors = Counter(
            "unicap_errors", "Failed requests, and failed images within others.", ["code"], registry=registry
        )
        self.queue_depth = Gauge("unicap_queue_depth", "Images accepted and not answered.", registry=registry)
        self.queue_bytes = Gauge("unicap_queue_bytes", "Uploaded bytes being held.", registry=registry)
        self.ready = Gauge("unicap_ready", "1 while the service can caption.", registry=registry)
        for fault in Fault:
            self.errors.labels(fault.code)  # A series that starts at zero lets rate() see its first error.
