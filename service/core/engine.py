"""The loaded model, and the threads that run its jobs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from model.api.reply import CaptionReply
from model.bundle import load_bundle
from model.encoders.spec import TextEncoder
from model.errors import EncoderBusyError, EncoderError, EncoderUnavailableError, OptionError
from model.hub import find_bundle
from model.options import MAX_TOKENS, Options
from model.pipeline import Pipeline
from model.regions.describer import Describer
from model.runtime.cuda_graphs import bucket
from model.runtime.hardware import Hardware
from model.runtime.memory import release_free_memory
from model.scoring.scorer import CaptionScorer
from service.core import parts
from service.core.batcher import Batcher
from service.core.description import EncoderInfo, ModelFacts
from service.core.jobs import CaptionJob, CheckJob, Job, R, ScoreJob
from service.core.metrics import Metrics, Timings
from service.settings import ModelSettings

_MAX_WORKERS = 4  # The decoder's step is mostly Python; more threads would only wait for the GIL.
_CHECK_EVERY_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Engine:
    """The `JobRunner` whose model is in this process."""

    def __init__(
        self,
        settings: ModelSettings,
        pipeline: Pipeline,
        hardware: Hardware,
        load_text_encoder: Callable[[], TextEncoder],
    ) -> None:
        self.workers = hardware.callers
        self.max_batch_size = settings.max_batch_size or (128 if hardware.on_gpu else 8)
        manifest, spec, encoder = pipeline.manifest, pipeline.manifest.clip, pipeline.encoder
        self._pipeline, self._texts = pipeline, parts.LazyTextEncoder(load_text_encoder)
        self._describer = parts.describer(settings, spec, encoder, hardware)
        self._scorer = CaptionScorer(parts.metric(settings, spec), spec.label, encoder, self._texts)
        self.facts = ModelFacts(
            name=manifest.name,
            styles=list(manifest.styles),
            default_style=manifest.styles[0],
            encoder=EncoderInfo(name=spec.label, runtime=encoder.runtime, image_size=spec.image_size),
            scores=manifest.scores,
            max_tokens=min(MAX_TOKENS, manifest.architecture.max_caption_tokens),
            preprocessing=spec.preprocessing,
        )

    @asynccontextmanager
    async def running(self, metrics: Metrics) -> AsyncIterator[None]:
        self._metrics = metrics
        await self._refresh_facts()
        self._captions = Batcher(self._caption, self.workers, self.max_batch_size, (EncoderError,))
        # Regions and scores cost several encoder passes each, which would hold up a batch of captions.
        self._regions, self._scores = Batcher(self._describe, 1, 1), Batcher(self._score, 1, 1)
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()
            # The text encoder's first load may take minutes, so it is not waited for.
            await asyncio.to_thread(self._scores.close, self._texts.loaded is not None)
            await asyncio.to_thread(self._regions.close)
            await asyncio.to_thread(self._captions.close)

    async def run(self, job: Job[R]) -> tuple[R, Timings]:
        return await asyncio.wrap_future(self.submit(job))

    def submit(self, job: Job[Any]) -> Future[Any]:
        if isinstance(job, CaptionJob):
            return (self._regions if job.options.region else self._captions).submit(job)
        if isinstance(job, ScoreJob):
            return self._scores.submit(job)
        assert isinstance(job, CheckJob)
        self.check(job.options)
        (checked := Future[Any]()).set_result((None, {}))
        return checked

    def check(self, options: Options) -> None:
        if options.region:
            self._for_regions(options)
        else:
            self._pipeline.generator.check(options)

    def _caption(self, jobs: list[CaptionJob]) -> list[tuple[CaptionReply, Timings]]:
        self._metrics.batch_size.observe(len(jobs))
        pixels = np.stack([job.pixels for job in jobs])
        captions, seconds = self._pipeline.caption(pixels, [job.options for job in jobs])
        return [(caption, vars(seconds)) for caption in captions]

    def _describe(self, jobs: list[CaptionJob]) -> list[tuple[CaptionReply, Timings]]:
        started, (describer, options) = time.perf_counter(), self._for_regions(jobs[0].options)
        vectors = describer.encode(jobs[0].pixels, options.region)
        encoded = time.perf_counter()
        caption = describer.describe(vectors, options)
        spent = {"encoder": encoded - started, "keywords": 0, "generation": time.perf_counter() - encoded}
        return [(caption, spent)]

    def _score(self, jobs: list[ScoreJob]) -> list[tuple[object, Timings]]:
        return [(self._scorer.score(job.pixels, job.candidates), {}) for job in jobs]

    def _for_regions(self, options: Options) -> tuple[Describer, Options]:
        """The describer, and the options as it takes them. Refuses what it cannot honour."""
        if self._describer is None:
            raise OptionError(
                f"This server has no network for regions on {self.facts.encoder.name}. "
                "Leave out `region`, or start it with --regions-model."
            )
        if options.style == self.facts.default_style:
            options = options.model_copy(update={"style": None})
        self._describer.check(options)
        return self._describer, options

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_EVERY_SECONDS)
            await self._refresh_facts()

    async def _refresh_facts(self) -> None:
        try:
            await asyncio.to_thread(self._pipeline.encoder.check)
            problem = None
        except EncoderError as error:
            problem = str(error)
        if (problem is None) != (self.facts.problem is None):
            logger.warning(problem or "The encoder is available again.")
        self.facts.problem, self.facts.encoder.runtime = problem, self._pipeline.encoder.runtime
        self.facts.text_encoder_is_loaded = self._texts.loaded is not None


def load_engine(settings: ModelSettings) -> Engine:
    """Slow: it may download and export CLIP."""
    bundle = load_bundle(find_bundle(settings.model))
    spec = bundle.manifest.clip
    hardware = Hardware.choose(settings.device, settings.precision, settings.threads)
    # Two workers let one batch's host work overlap with another's time on a GPU or on Triton.
    workers = 2 if hardware.on_gpu or settings.triton_url else min(_MAX_WORKERS, hardware.threads)
    hardware = replace(hardware, callers=workers)
    torch.set_num_threads(max(1, hardware.threads // workers))
    pipeline = Pipeline(bundle, parts.image_encoder(settings, spec, hardware), hardware)
    engine = Engine(settings, pipeline, hardware, partial(parts.text_encoder, settings, spec, hardware))
    # Triton may start later; the service is not ready until it does.
    with suppress(EncoderUnavailableError, EncoderBusyError):
        pipeline.encoder.check()
        # On a GPU, warming up records a graph for each power of two.
        for power in range(bucket(engine.max_batch_size).bit_length() if hardware.on_gpu else 1):
            blank = np.zeros((2**power, spec.image_size, spec.image_size, 3), np.uint8)
            pipeline.caption(blank, [Options()] * len(blank))
    del bundle  # The index has its own copy of the keywords' vectors.
    release_free_memory()
    return engine
