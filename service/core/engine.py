"""The loaded model, and how many threads and images it is given at once."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from model.bundle import load_bundle
from model.encoders.local import local_encoder
from model.encoders.spec import ImageEncoder
from model.encoders.store import ClipStore
from model.errors import EncoderBusyError, EncoderUnavailableError
from model.hub import find_bundle
from model.options import Options
from model.pipeline import Pipeline
from model.runtime.cuda_graphs import bucket
from model.runtime.hardware import Hardware
from model.runtime.memory import release_free_memory
from service.core.extras import Extras
from service.settings import ModelSettings

_MAX_WORKERS = 4  # The decoder's step is mostly Python; more threads would only wait for the GIL.


@dataclass(frozen=True)
class Engine:
    pipeline: Pipeline
    workers: int
    max_batch_size: int
    extras: Extras

    def check(self, options: Options) -> None:
        if options.region:
            self.extras.describer(options)
        else:
            self.pipeline.generator.check(options)


def load_engine(settings: ModelSettings) -> Engine:
    """Slow: it may download and export CLIP."""
    bundle = load_bundle(find_bundle(settings.model))
    spec, hardware = (
        bundle.manifest.clip,
        Hardware.choose(settings.device, settings.precision, settings.threads),
    )
    # Two workers let one batch's host work overlap with another's time on a GPU or on Triton.
    elsewhere = hardware.on_gpu or settings.triton_url
    workers = 2 if elsewhere else min(_MAX_WORKERS, hardware.threads)
    torch.set_num_threads(max(1, hardware.threads // workers))
    encoder: ImageEncoder
    if settings.triton_url:
        from model.encoders.triton.client import TritonImageEncoder

        encoder = TritonImageEncoder(settings.triton_url, spec, settings.timeout)
    else:
        encoder = local_encoder(
            spec, ClipStore(clip_dir=settings.clip_dir), replace(hardware, callers=workers)
        )
    pipeline = Pipeline(bundle, encoder, hardware)
    batch_size = settings.max_batch_size or (128 if hardware.on_gpu else 8)
    # On a GPU, warming up records a graph for each power of two.
    warm_up = [2**n for n in range(bucket(batch_size).bit_length())] if hardware.on_gpu else [1]
    try:
        encoder.check()
        for size in warm_up:
            blank = np.zeros((size, spec.image_size, spec.image_size, 3), np.uint8)
            pipeline.caption(blank, [Options()] * size)
    except (EncoderUnavailableError, EncoderBusyError):
        pass  # Triton may start later; the service is not ready until it does.
    extras = Extras(settings, bundle.manifest, encoder, hardware)
    del bundle  # The index has its own copy of the keywords' vectors.
    release_free_memory()
    return Engine(pipeline, workers, batch_size, extras)
