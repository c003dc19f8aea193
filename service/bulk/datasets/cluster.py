"""Both steps on Ray Data: tasks read and decode, and actors hold the models. Ray schedules and retries them.

The rows come back to the driver, so only it needs to reach --out. A row of Ray's holds one whole chunk or
part, pickled by us; a picture in it is never more than bytes.
"""

import logging
import os
import pickle
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unicap.model.contract.errors import UnicapError
from unicap.model.shards.finding import Place, cause
from unicap.service.bulk.datasets.captioning import Captioning, Loader, Part, load_model
from unicap.service.bulk.datasets.chunks import decoded, read_chunks
from unicap.service.bulk.datasets.job import Job, ModelFacts
from unicap.service.settings import ModelSettings

Row = dict[str, Any]

_USUAL_THREADS = 4  # One process cannot keep more cores busy.
_DECODING_SHARE = 0.1  # Of a model's cores, left for the task that feeds it.


@dataclass(frozen=True)
class Layout:
    """How the cluster is shared out. Cores and GPUs are for each model or reader."""

    models: int
    threads: int
    model_cores: float
    gpus: int
    readers: int
    reader_cores: float
    chunk_size: int

    @classmethod
    def of(cls, nodes: Sequence[Mapping[str, float]], settings: ModelSettings) -> "Layout":
        """`nodes` has each node's resources."""
        if settings.device not in ("auto", "cpu", "cuda"):
            raise UnicapError("With --ray, --device is auto, cpu or cuda: Ray gives each model its GPU.")
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        gpus = 0 if settings.device == "cpu" else sum(int(node.get("GPU", 0)) for node in nodes)
        if not cores or (settings.device == "cuda" and not gpus):
            raise UnicapError(
                f"The cluster has no {'GPU' if cores else 'cores'}. Wait for its workers to join."
            )
        if gpus:
            return cls(gpus, settings.threads or 2, 0.5, 1, max(1, sum(cores) - gpus), 0.5, 256)
        sizes = [settings.threads] if settings.threads else range(_USUAL_THREADS, 0, -1)
        threads = min(sizes, key=lambda size: sum(count % size for count in cores))  # The fewest left idle.
        if not (models := sum(count // threads for count in cores)):
            raise UnicapError(f"No node of the cluster has {threads} cores. Lower --threads.")
        spare = round(threads * _DECODING_SHARE, 2)
        return cls(models, threads, threads - spare, 0, models, spare, 32)


def parts_from_cluster(
    address: str, shards: Mapping[str, Place], job: Job, load: Loader | None
) -> Generator[Part]:
    if address in ("", "local"):  # Ray would start a cluster, which listens on the network.
        raise UnicapError("--ray takes a running cluster's address, or auto. For this machine, leave it out.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
        import ray.data
    except ImportError as error:
        raise UnicapError("--ray needs more packages. Run: pip install 'unicap[datasets]'") from error
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise UnicapError(f"Cannot join the Ray cluster at {address}: {cause(error)}.") from error
    try:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        layout = Layout.of([node["Resources"] for node in nodes if node["Alive"]], job.settings)
        for row in _dataset(shards, _for_workers(job, layout), layout, load).iter_rows():
            if isinstance(part := pickle.loads(row["part"]), UnicapError):
                raise part
            yield part
    except ray.exceptions.RayError as error:
        raise UnicapError(f"Ray gave up: {cause(error)[-600:]}. Run the command again.") from error
    finally:
        ray.shutdown()


def _dataset(shards: Mapping[str, Place], job: Job, layout: Layout, load: Loader | None) -> Any:
    from ray.data import ActorPoolStrategy, DataContext, TaskPoolStrategy, from_items

    context = DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.target_max_block_size = 1  # Each chunk goes on at once, to whichever model is free.
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    models = ActorPoolStrategy(
        min_size=1,
        max_size=layout.models,
        initial_size=layout.models,
        max_tasks_in_flight_per_actor=3 if layout.gpus else 2,
        max_concurrent_calls_per_actor=3 if layout.gpus else 2,
        enable_true_multi_threading=True,
    )
    listed = [{"shard": pickle.dumps(named)} for named in shards.items()]
    return (
        from_items(listed, override_num_blocks=len(listed))
        .flat_map(
            _read,  # type: ignore[arg-type]
            fn_args=(job, layout.chunk_size),
            compute=TaskPoolStrategy(size=layout.readers),
            num_cpus=layout.reader_cores,
        )
        .map(
            _Model,
            fn_constructor_args=(job, load),
            compute=models,
            num_cpus=layout.model_cores,
            num_gpus=layout.gpus,
        )
    )


def _for_workers(job: Job, layout: Layout) -> Job:
    """Their working folders are not the driver's."""
    settings = job.settings
    changes: Row = {"threads": layout.threads, "device": "cuda" if layout.gpus else "cpu"}
    for name in ("model", "scorer", "clip_dir"):
        if (value := getattr(settings, name)) and Path(value).exists():
            changes[name] = type(value)(Path(value).absolute())
    return replace(job, settings=settings.model_copy(update=changes))


def _read(row: Row, job: Job, size: int) -> Iterator[Row]:
    name, shard = pickle.loads(row["shard"])
    for chunk in read_chunks(name, shard, job, size):
        yield {"chunk": pickle.dumps(decoded(chunk, job))}


class _Model:
    """An error that is meant for the user goes back as a value, which Ray neither retries nor wraps."""

    def __init__(self, job: Job, load: Loader | None) -> None:
        self._opened = ExitStack()  # It ends with the process.
        self._model: Captioning | UnicapError
        try:
            if (found := ModelFacts.of(job.settings)) != job.model:
                raise UnicapError(
                    f"A node has the model {found.identity}, and this one {job.model.identity}."
                )
            self._model = self._opened.enter_context(load_model(job, load))
        except UnicapError as error:
            self._model = error

    def __call__(self, row: Row) -> Row:
        try:
            if isinstance(self._model, UnicapError):
                raise self._model
            return {"part": pickle.dumps(self._model.submit(pickle.loads(row["chunk"])).result())}
        except UnicapError as error:
            return {"part": pickle.dumps(UnicapError(str(error)))}
