"""A stored bundle through the whole pipeline."""

from tests.toys import CPU, ToyEncoder, WholePipeline
from unicap.model.contract.options import Options
from unicap.model.runtime.hardware import Hardware


def captions(bundle, pixels, precision="exact", **options):
    """By style, then by picture."""
    pipeline, found = WholePipeline(bundle, ToyEncoder(), Hardware(CPU, precision=precision)), {}
    for style in bundle.manifest.styles:
        replies, _ = pipeline.caption(pixels, [Options(style=style, **options)] * len(pixels))
        found[style] = [reply.caption for reply in replies]
    return found
