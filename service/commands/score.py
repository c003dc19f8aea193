"""`unicap score`: rate captions of an image or a video, with no server."""

import json as json_module
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from unicap.model.contract.errors import UnicapError
from unicap.model.text.escaping import as_line
from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings

_MODEL_FLAGS = "model scorer device precision triton_url clip_dir threads max_image_bytes max_pixels".split()


@with_flags("model_flags", ModelSettings, only=_MODEL_FLAGS)
def score(
    path: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="An image or a video.")],
    caption: Annotated[
        list[str], typer.Option("--caption", "-c", help="A caption to rate; may be repeated.")
    ],
    model_flags: dict[str, Any],
    reference: Annotated[
        list[str] | None, typer.Option("--reference", "-r", help="A true caption; may be repeated.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=256, help="Frames to sample from a video.")] = 8,
    json: Annotated[bool, typer.Option("--json", help="Print the reply of POST /score.")] = False,
) -> None:
    """Rate how true captions are of an image or a video."""
    from unicap.model.bundle.folder import load_manifest
    from unicap.model.bundle.hub import find_bundle
    from unicap.model.contract.options import parse_fields
    from unicap.model.encoders.spec import LARGE_SPEC
    from unicap.model.images import ImageLimits, decode_image
    from unicap.model.images.formats import is_video
    from unicap.model.runtime.hardware import Hardware
    from unicap.model.scoring.schema import Candidates
    from unicap.model.scoring.scorer import CaptionScorer
    from unicap.model.scoring.video import sample_frames
    from unicap.service.core import parts

    candidates = parse_fields(Candidates, {"caption": caption, "reference": reference})
    settings = ModelSettings(**model_flags)
    manifest = load_manifest(find_bundle(settings.model))
    spec = manifest.clip
    hardware = Hardware.choose(settings.device, settings.precision, settings.threads)
    if scorer := parts.large_scorer(settings, hardware):
        spec = LARGE_SPEC
    else:
        metric, images = parts.metric(settings, spec), parts.image_encoder(settings, manifest, hardware)
        texts = parts.LazyTextEncoder(lambda: parts.text_encoder(settings, manifest.clip, hardware))
        scorer = CaptionScorer(metric, spec.label, images, texts)
    limits = ImageLimits(settings.max_image_bytes, settings.max_pixels)
    try:
        with path.open("rb") as file:
            data, size = file.read(limits.max_bytes), path.stat().st_size
    except OSError as error:
        raise UnicapError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    if is_video(data):
        result = scorer.score_clip(sample_frames(path, frames, spec.preprocessing), candidates)
    else:
        limits.check_bytes(size)
        pixels = decode_image(data, spec.preprocessing, limits)
        result = scorer.score(scorer.see(pixels[None])[0], candidates)
    if json:
        print(json_module.dumps(asdict(result)))
        return
    for one in result.scores:
        print(f"{one.score:.3f}\t{as_line(one.caption)}")
    print(f"{result.metric} on {result.encoder}", file=sys.stderr)
