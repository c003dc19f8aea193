"""The loaded model, and the threads that run its jobs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from unicap.model.bundle.folder import load_bundle
from unicap.model.bundle.hub import find_bundle
from unicap.model.contract.errors import (
    EncoderBusyError,
    EncoderError,
    EncoderUnavailableError,
    GpuLostError,
    OptionError,
)
from unicap.model.contract.options import MAX_TOKENS, Options
from unicap.model.contract.sight import Sight
from unicap.model.encoders.spec import LARGE_SPEC, TextEncoder
from unicap.model.inference import Inference
from unicap.model.perception.context import scored
from unicap.model.regions.describer import Describer
from unicap.model.runtime.cuda_graphs import bucket
from unicap.model.runtime.gpus import is_fatal
from unicap.model.runtime.hardware import Hardware
from unicap.model.runtime.memory import release_free_memory
from unicap.model.scoring.scorer import CaptionScorer
from unicap.service.core import parts
from unicap.service.core.batcher import Batcher
from unicap.service.core.description import EncoderInfo, EngineInfo
from unicap.service.core.jobs import (
    CaptionJob,
    CheckJob,
    EmbedImageJob,
    EmbedTextJob,
    Job,
    LargeScoreJob,
    PhrasesJob,
    R,
    ScoreJob,
)
from unicap.service.core.metrics import Metrics, Timings, timed
from unicap.service.settings import ModelSettings

_MAX_WORKERS = 4  # The decoder's step is mostly Python; more threads would only wait for the GIL.
_CHECK_EVERY_SECONDS = 1.0
_CPU_QUEUE = 64
_PHRASES_KEPT = 4096
_CONTEXT_SHARE = 0.4  # Of a request's time, that it may wait for the text tower.
_TEXTS_AGAIN_SECONDS = 60.0  # After the text tower has failed.

Done = tuple[object, Timings]

logger = logging.getLogger(__name__)


class Engine:
    """The `JobRunner` whose model is in this process.

    After a fatal CUDA error `failure` says why, every job fails with it, and soon `ended` is set. Its owner
    then has to end the process.
    """

    def __init__(
        self,
        settings: ModelSettings,
        inference: Inference,
        hardware: Hardware,
        load_text_encoder: Callable[[], TextEncoder],
    ) -> None:
        self.failure, self.ended = "", asyncio.Event()
        self.workers = hardware.callers
        self.max_batch_size = settings.max_batch_size or (128 if hardware.on_gpu else 8)
        manifest, spec, encoder = inference.manifest, inference.manifest.clip, inference.encoder
        self._inference, self._texts = inference, parts.LazyTextEncoder(load_text_encoder)
        self._phrase_vector = lru_cache(_PHRASES_KEPT)(lambda text: self._texts.encode([text])[0])
        self._context_seconds, self._no_texts_until = _CONTEXT_SHARE * settings.timeout, 0.0
        self._describer = parts.describer(settings, spec, encoder, hardware)
        self._scorer = CaptionScorer(parts.metric(settings, spec), spec.label, encoder, self._texts)
        self._large = parts.large_scorer(settings, hardware)
        self.info = EngineInfo(
            name=manifest.name,
            styles=list(manifest.styles),
            default_style=manifest.styles[0],
            encoder=EncoderInfo(name=spec.label, runtime=encoder.runtime, image_size=spec.image_size),
            scores=manifest.scores,
            max_tokens=min(MAX_TOKENS, manifest.architecture.max_caption_tokens),
            # On a GPU, each worker has a full batch running and another waiting.
            queue_size=max(_CPU_QUEUE, 2 * self.workers * self.max_batch_size * hardware.on_gpu),
            preprocessing=spec.preprocessing,
            voice=inference.voice,
            large_preprocessing=LARGE_SPEC.preprocessing if self._large else None,
        )

    @asynccontextmanager
    async def running(self, metrics: Metrics) -> AsyncIterator[None]:
        self._metrics, self._loop = metrics, asyncio.get_running_loop()
        await self._refresh_info()
        self._captions = self._batcher(self._caption, self.workers, self.max_batch_size)
        self._vectors = self._batcher(self._embed, self.workers, self.max_batch_size)
        # Each other kind of work has a thread of its own, so that it holds up no batch of captions.
        self._costly, self._text_work = (self._batcher(self._alone, 1, 1) for _ in range(2))
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()
            # The text encoder's first load may take minutes, so it is not waited for.
            await asyncio.to_thread(self._text_work.close, self._texts.loaded is not None)
            for batcher in (self._costly, self._vectors, self._captions):
                await asyncio.to_thread(batcher.close, not self.failure)

    def _batcher(self, run: Callable[[list[Any]], list[Done]], workers: int, size: int) -> Batcher[Any, Done]:
        def guarded(jobs: list[Any]) -> list[Done]:
            if not self.failure:
                try:
                    return run(jobs)
                except RuntimeError as error:
                    if not is_fatal(error):
                        raise
                    logger.exception("The GPU has failed")
                    cause = str(error).splitlines()[0]
                    self.info.problem = self.failure = f"The GPU has failed ({cause})."
            raise GpuLostError(self.failure)

        return Batcher(guarded, workers, size, (EncoderError,))

    async def run(self, job: Job[R]) -> tuple[R, Timings]:
        done: tuple[R, Timings] = await asyncio.wrap_future(self.submit(job))
        return done

    def submit(self, job: Job[Any]) -> Future[Any]:
        match job:
            case CaptionJob(options=options) if options.context and not options.region:
                return asyncio.run_coroutine_threadsafe(self._caption_in_context(job), self._loop)
            case CaptionJob(options=options):
                return (self._costly if options.region else self._captions).submit(job)
            case LargeScoreJob():
                return self._costly.submit(job)
            case CheckJob(options):
                self.check(options)
                (checked := Future[Any]()).set_result((None, {}))
                return checked
        return (self._vectors if isinstance(job, EmbedImageJob) else self._text_work).submit(job)

    def check(self, options: Options) -> None:
        if options.region:
            self._for_regions(options)
        else:
            self._inference.generator.check(options)

    async def _caption_in_context(self, job: CaptionJob) -> Done:
        """Its phrases go to the text tower's own thread. Without the tower, the dictionary's words serve."""
        sight, timings = await asyncio.wrap_future(self._captions.submit(job))
        assert isinstance(sight, Sight)
        phrases = await asyncio.to_thread(self._inference.own_phrases, sight, job.options)
        if not phrases or sight.vector is None or time.monotonic() < self._no_texts_until:
            return sight, timings
        try:
            async with asyncio.timeout(self._context_seconds):
                found, more = await self.run(PhrasesJob(tuple(phrases), sight.vector))
        except TimeoutError:
            return sight, timings
        except EncoderError as error:
            logger.warning("A context's own phrases are left out for now. %s", error)
            self._no_texts_until = time.monotonic() + _TEXTS_AGAIN_SECONDS
            return sight, timings
        return replace(sight, phrases=found), timings | more

    def _caption(self, jobs: list[CaptionJob]) -> list[Done]:
        self._metrics.batch_size.observe(len(jobs))
        pixels = np.stack([job.pixels for job in jobs])
        sights, seconds = self._inference.see(pixels, [job.options for job in jobs])
        return [(sight, seconds) for sight in sights]

    def _embed(self, jobs: list[EmbedImageJob]) -> list[Done]:
        vectors, seconds = timed(self._scorer.see, np.stack([job.pixels for job in jobs]))
        return [(vector, {"encoder": seconds}) for vector in vectors]

    def _alone(
        self, jobs: list[CaptionJob | ScoreJob | LargeScoreJob | EmbedTextJob | PhrasesJob]
    ) -> list[Done]:
        match jobs[0]:
            case CaptionJob(pixels, options):
                describer, options = self._for_regions(options)
                vectors, encoding = timed(describer.encode, pixels, options.region)
                decoding, writing = timed(describer.describe, vectors, options)
                return [(Sight(decoding), {"encoder": encoding, "keywords": 0, "generation": writing})]
            case ScoreJob(vector, candidates):
                scores, scoring = timed(self._scorer.score, vector, candidates)
                return [(scores, {"text_encoder": scoring})]
            case LargeScoreJob(pixels, candidates):
                assert self._large
                seen, encoding = timed(self._large.see, pixels[None])
                scores, scoring = timed(self._large.score, seen[0], candidates)
                return [(scores, {"encoder": encoding, "text_encoder": scoring})]
            case PhrasesJob(phrases, vector):
                found, encoding = timed(scored, phrases, self._phrase_vector, vector)
                return [(found, {"text_encoder": encoding})]
            case EmbedTextJob(text):
                embedded, encoding = timed(self._texts.encode, [text])
                return [(embedded[0], {"text_encoder": encoding})]

    def _for_regions(self, options: Options) -> tuple[Describer, Options]:
        """The describer, and the options as it takes them. Refuses what it cannot honour."""
        if self._describer is None:
            raise OptionError(
                f"This server has no network for regions on {self.info.encoder.name}. "
                "Leave out `region`, or start it with --regions-model."
            )
        if options.style == self.info.default_style:
            options = options.model_copy(update={"style": None})
        self._describer.check(options)
        return self._describer, options

    async def _watch(self) -> None:
        while not self.failure:
            await asyncio.sleep(_CHECK_EVERY_SECONDS)
            await self._refresh_info()
        self.ended.set()

    async def _refresh_info(self) -> None:
        try:
            await asyncio.to_thread(self._inference.encoder.check)
            problem = self.failure or None
        except EncoderError as error:
            problem = str(error)
        if (problem is None) != (self.info.problem is None):
            logger.warning(problem or "The encoder is available again.")
        self.info.problem, self.info.encoder.runtime = problem, self._inference.encoder.runtime
        self.info.text_encoder_is_loaded = self._texts.loaded is not None


def load_engine(settings: ModelSettings) -> Engine:
    """Slow: it may download and export CLIP."""
    bundle = load_bundle(find_bundle(settings.model))
    spec = bundle.manifest.clip
    hardware = Hardware.choose(settings.device, settings.precision, settings.threads)
    # Two workers let one batch's host work overlap with another's time on a GPU or on Triton.
    workers = 2 if hardware.on_gpu or settings.triton_url else min(_MAX_WORKERS, hardware.threads)
    hardware = replace(hardware, callers=workers)
    torch.set_num_threads(max(1, hardware.threads // workers))
    inference = Inference(bundle, parts.image_encoder(settings, bundle.manifest, hardware), hardware)
    engine = Engine(settings, inference, hardware, partial(parts.text_encoder, settings, spec, hardware))
    # Triton may start later; the service is not ready until it does.
    with suppress(EncoderUnavailableError, EncoderBusyError):
        inference.encoder.check()
        # On a GPU, warming up records a graph for each power of two.
        for power in range(bucket(engine.max_batch_size).bit_length() if hardware.on_gpu else 1):
            blank = np.zeros((2**power, spec.image_size, spec.image_size, 3), np.uint8)
            inference.see(blank, [Options()] * len(blank))
    del bundle  # The index has its own copy of the keywords' vectors.
    release_free_memory()
    return engine
