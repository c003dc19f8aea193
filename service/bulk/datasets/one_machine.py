"""Both steps in this process."""

from collections import deque
from collections.abc import Generator, Mapping
from concurrent.futures import Future

from unicap.model.shards.finding import Place
from unicap.service.bulk.datasets.captioning import Loader, Part, load_model
from unicap.service.bulk.datasets.chunks import read_chunks
from unicap.service.bulk.datasets.job import Job

_CHUNKS_AT_ONCE = 3  # One is with the model and one is waiting, while the third is read.


def parts_from_here(shards: Mapping[str, Place], job: Job, load: Loader | None) -> Generator[Part]:
    with load_model(job, load) as model:
        started: deque[Future[Part]] = deque()
        try:
            for name, shard in shards.items():
                for chunk in read_chunks(name, shard, job, model.in_flight):
                    started.append(model.submit(chunk))
                    if len(started) == _CHUNKS_AT_ONCE:
                        yield started[0].result()
                        started.popleft()
            yield from (part.result() for part in started)
        finally:
            for part in started:
                part.cancel()
