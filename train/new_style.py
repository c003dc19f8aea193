"""A new style for a finished bundle, from a few captioned images.

Only the new style's token, adapters and word biases get gradients, so the old styles stay exactly as
they were and none of the bundle's own training data is needed.
"""

import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from unicap.model.bundle.folder import (
    NAME_PATTERN,
    check_replaceable,
    load_bundle,
    load_manifest,
    save_bundle,
)
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.encoders.store import ClipStore
from unicap.model.perception.text.reader import TextReader
from unicap.model.runtime.hardware import Hardware
from unicap.model.text.style_writing import StyleWriting, bare_words
from unicap.train.progress import say, tracked
from unicap.train.recipe import CrossEntropyStage, Encoder, Recipe, StyledSource
from unicap.train.run import run_recipe
from unicap.train.sources import Sample, Skipped, Source, read_source
from unicap.train.styles.copying import Copying, Reading
from unicap.train.styles.spelling import learn_spelling

_ADAPTER_RANK = 32
_MOST_CAPTIONS = 20_000  # To learn the spelling from.
_MOST_READ = 200  # Pictures.
_FIRST_READ = 24  # If no caption of these has a word of its picture's text, the others are not read.


def add_style(
    style: str,
    source: Source,
    base: Path,
    out: Path,
    steps: int,
    store: ClipStore,
    hardware: Hardware,
    reader: TextReader | None = None,
) -> None:
    manifest = load_manifest(base)
    if not re.fullmatch(NAME_PATTERN, style):
        raise DataError(f"{style!r} cannot name a style. Use up to 64 letters, digits, dots and dashes.")
    if style in manifest.styles:
        raise DataError(f"{base} already has the style {style!r}. Choose another name.")
    check_replaceable(out)
    # A new folder each time, so that captions edited since an earlier attempt are read again.
    runs = store.cache_dir / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    folder, name = Path(tempfile.mkdtemp(prefix=f"{style}-", dir=runs)), source.path.resolve().name
    captions = list(
        itertools.islice((text for one in _samples(source) for text in one.captions), _MOST_CAPTIONS)
    )
    tokenizer = load_bundle(base).tokenizer
    readings = list(_readings(source, reader or TextReader(hardware.threads)))
    copying = Copying(readings, captions, lambda word: len(tokenizer.encode(word)) == 1)
    if copying.copies or copying.has_model_numbers:
        captions = [copying.marked(caption) for caption in captions]
        source = _rewritten(source, copying.marked, folder / "marked")
    writing = learn_spelling(captions) if captions else StyleWriting()
    if copying.copies:
        writing = copying.added_to(writing)
        say("These captions name what is printed in their pictures, so the style will copy it from there.")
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
        sources=(StyledSource(**source.model_dump(), name=name, style=style),),
        training=stage,
    )
    run_recipe(recipe, out, folder / "run", store, hardware, _ADAPTER_RANK)
    bundle = load_bundle(out)
    save_bundle(bundle.with_manifest(writing=bundle.manifest.writing | {style: writing}), out)
    for part in ("marked", "run/start", "run/cross-entropy"):  # The list of skipped samples stays.
        shutil.rmtree(folder / part, ignore_errors=True)


def _samples(source: Source) -> Iterator[Sample]:
    return (item for item in read_source(source) if isinstance(item, Sample))


def _readings(source: Source, reader: TextReader) -> Iterator[Reading]:
    count = sum(1 for _ in _samples(source))
    spread, copied = itertools.islice(_samples(source), 0, None, 1 + (count - 1) // _MOST_READ or 1), False
    for done, sample in enumerate(tracked(spread, "Reading the pictures' text", min(count, _MOST_READ))):
        if done == _FIRST_READ and not copied:
            return
        try:
            reading = Reading(sample.captions[0], reader.read_file(sample.read_image()))
        except (DataError, ImageError):  # The training run lists it among the skipped.
            continue
        copied = copied or any(map(reading.shows, bare_words(reading.caption)))
        yield reading


def _rewritten(source: Source, rewrite: Callable[[str], str], folder: Path) -> Source:
    """The same pictures with other captions."""
    folder.mkdir()
    with (folder / "captions.jsonl").open("w", encoding="utf-8") as file:
        for number, item in enumerate(read_source(source)):
            if isinstance(item, Skipped):
                say(f"Skipped {item.key}: {item.reason}")
                continue
            image = item.image if isinstance(item.image, Path) else folder / f"{number}.image"
            if isinstance(item.image, bytes):
                image.write_bytes(item.image)
            for caption in item.captions:
                named = {"image": str(image.resolve())} if item.image else {}
                print(json.dumps(named | {"caption": rewrite(caption)}), file=file)
    return Source(path=folder / "captions.jsonl")
