"""A new style for a finished bundle, from a few captioned images.

Only the new style's token, adapters and word biases get gradients, so the old styles stay exactly as
they were and none of the bundle's own training data is needed.
"""

import re
import shutil
import tempfile
from pathlib import Path

from model.bundle import NAME_PATTERN, load_manifest
from model.encoders.store import ClipStore
from model.errors import DataError
from model.runtime.hardware import Hardware
from train.recipe import CrossEntropyStage, Encoder, Recipe, StyledSource
from train.run import run_recipe
from train.sources import Source

_ADAPTER_RANK = 32


def add_style(
    style: str, source: Source, base: Path, out: Path, steps: int, store: ClipStore, hardware: Hardware
) -> None:
    manifest = load_manifest(base)
    if not re.fullmatch(NAME_PATTERN, style):
        raise DataError(f"{style!r} cannot name a style. Use up to 64 letters, digits, dots and dashes.")
    if style in manifest.styles:
        raise DataError(f"{base} already has the style {style!r}. Choose another name.")
    stage = CrossEntropyStage(
        steps=steps,
        batch_size=16,
        optimizer="adamw",
        schedule="linear",
        learning_rate=3e-3,
        warmup_steps=steps // 15,
        weight_decay=0,  # Decay would reach the other styles' rows.
        label_smoothing=0.1,
        min_human_share=0,
    )
    recipe = Recipe(
        name=out.name if re.fullmatch(NAME_PATTERN, out.name) else manifest.name,
        start_from=base,
        encoder=Encoder(precision=manifest.trained_precision),
        sources=(StyledSource(**source.model_dump(), name=source.path.resolve().name, style=style),),
        training=stage,
    )
    # A new folder each time, so that captions edited since an earlier attempt are read again.
    runs = store.cache_dir / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{style}-", dir=runs))
    run_recipe(recipe, out, folder, store, hardware, _ADAPTER_RANK)
    shutil.rmtree(folder / "start")
    shutil.rmtree(folder / "cross-entropy")  # The list of skipped samples stays.
