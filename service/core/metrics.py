"""Prometheus metrics. Every label's values come from a fixed set, never from a request."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar, TypeVarTuple

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.registry import Collector

from unicap.model.writers.remote.checks import Flaw
from unicap.service.core.errors import Fault

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2.5, 5, 10, 30)

Timings = dict[str, float]  # Seconds that one image spent in each stage; in the model's, with its batch.
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def timed(work: Callable[[*Arguments], T], *arguments: *Arguments) -> tuple[T, float]:
    """Its result, and the seconds that it took."""
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


@dataclass(eq=False)
class _Gauges(Collector):
    """Read at each scrape. A `Gauge` cannot do that in a service of several processes."""

    queue_depth: Callable[[], float] = float
    queue_bytes: Callable[[], float] = float
    writer_queue_depth: Callable[[], float] = float
    ready: Callable[[], float] = float

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("unicap_queue_depth", "Images accepted and not answered.", self.queue_depth())
        yield GaugeMetricFamily("unicap_queue_bytes", "Uploaded bytes being held.", self.queue_bytes())
        yield GaugeMetricFamily(
            "unicap_writer_queue_depth",
            "Images with the writer or waiting for it.",
            self.writer_queue_depth(),
        )
        yield GaugeMetricFamily("unicap_ready", "1 while the service can caption.", self.ready())


class Metrics:
    def __init__(self, all_processes: Collector | None = None) -> None:
        """With `all_processes`, a scrape gives what that collects in place of this process's own counts."""
        self.registry, self.gauges = CollectorRegistry(), _Gauges()
        self.registry.register(self.gauges)
        self.registry.register(all_processes or ProcessCollector(registry=None))
        registry, where = None if all_processes else self.registry, ["transport", "route"]
        seconds = partial(Histogram, registry=registry, buckets=_SECONDS)
        self.requests = Counter("unicap_requests", "Requests answered.", [*where, "code"], registry=registry)
        self.request_seconds = seconds("unicap_request_seconds", "Time to a successful answer.", where)
        self._stage = cache(seconds("unicap_stage_seconds", "An image's time in a stage.", ["stage"]).labels)
        self.batch_size = Histogram(
            "unicap_batch_size", "Images in a batch.", registry=registry, buckets=[2**n for n in range(9)]
        )
        self.errors = Counter(
            "unicap_errors", "Failed requests, and failed images within others.", ["code"], registry=registry
        )
        counter = partial(Counter, registry=registry)
        self.writer_sent = counter("unicap_writer_sent", "Images sent to the writer.")
        self.writer_rejected = counter("unicap_writer_rejected", "Answers that failed a check.", ["reason"])
        self.writer_failed = counter("unicap_writer_failed", "Images that got no answer.", ["reason"])
        self.writer_tokens = counter("unicap_writer_tokens", "As the writer counts them.", ["kind"])
        for series, values in (
            (self.writer_rejected, [flaw.name.lower() for flaw in Flaw]),
            (self.writer_failed, ["full", "timeout", "unavailable", "error"]),
            (self.writer_tokens, ["prompt", "completion"]),
        ):
            for value in values:
                series.labels(value)
        for fault in Fault:
            self.errors.labels(fault.code)  # A series that starts at zero lets rate() see its first error.

    def observe_stages(self, timings: Timings) -> None:
        for stage, seconds in timings.items():
            self._stage(stage).observe(seconds)
