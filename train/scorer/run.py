"""A scorer's recipe from start to end: real pairs, generated captions, tuning, the file."""

from contextlib import closing
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle, load_bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.store import ClipStore
from unicap.model.runtime.hardware import Hardware
from unicap.model.scoring.metric import load_metric, prompted, save_metric
from unicap.train.data.collator import caption_images
from unicap.train.data.corpus import Example
from unicap.train.data.workspace import Workspace
from unicap.train.loop.parallel import World
from unicap.train.loop.resume import claim_run
from unicap.train.progress import say
from unicap.train.recipe import Recipe, ScorerStage
from unicap.train.scorer.near_misses import near_miss
from unicap.train.scorer.tuning import Vectors, tune


def tune_scorer(recipe: Recipe, out: Path, folder: Path, store: ClipStore, hardware: Hardware) -> None:
    if not ((stage := recipe.scorer) and recipe.start_from):
        raise DataError(
            "A scorer's recipe needs [scorer], and `start_from`: the bundle that writes captions."
        )
    if out.exists():
        load_metric(out)  # Only a scorer may be replaced.
    bundle = load_bundle(recipe.start_from)
    recipe, spec = recipe.model_copy(update={"model": bundle.manifest.architecture}), bundle.manifest.clip
    earlier = load_metric(stage.builds_on) if stage.builds_on else None
    if earlier and earlier.encoder != spec.fingerprint:
        raise DataError(f"{stage.builds_on} was tuned for another encoder. Remove scorer.builds_on.")
    claim_run(folder, recipe)
    with closing(Workspace(recipe, folder, spec, store, hardware, World(hardware.device))) as space:
        space.index()
        vectors = gather(space, bundle, stage)
        sources = [space.corpus.record(source).model_dump() for source in space.sources]
    settings = stage.model_dump(exclude={"builds_on"})  # A path would tell of the machine.
    about = {"encoder": spec.label, "sources": sources, "settings": settings}
    save_metric(tune(vectors, stage, spec.fingerprint, recipe.seed, earlier), out, about)
    say(f"Wrote the scorer {out}. Serve it with: unicap serve --scorer {out}")


def gather(space: Workspace, bundle: Bundle, stage: ScorerStage) -> Vectors:
    made = [
        source for source in space.sources if space.recipe.sources[source].name in stage.generated_sources
    ]
    real = [source for source in space.sources if source not in made]
    if space.text_sources or not real:
        raise DataError("A scorer is tuned on real images with captions. Every source needs images.")
    rows, random = list(space.corpus.spread_rows(real, stage.pairs)), Random(space.recipe.seed)
    pairs = [space.corpus.example(*row) for row in rows]
    shown = [pair.image for pair in pairs if pair.image and stage.generated_captions]
    digests = list(dict.fromkeys(shown))
    written = dict(
        zip(digests, caption_images(bundle, space, digests, bundle.manifest.styles[0]), strict=True)
    )

    def texts(captions: list[str]) -> Tensor:
        return space.text_vectors(prompted(captions))

    captions = texts([pair.caption for pair in pairs])
    misses = torch.zeros_like(captions)
    if stage.near_misses:
        truths = (
            space.corpus.references(source, pair.image or b"")
            for (source, _), pair in zip(rows, pairs, strict=True)
        )
        wrong = [
            near_miss(pair.caption, own, random, stage.near_miss_kinds)
            for pair, own in zip(pairs, truths, strict=True)
        ]
        if possible := [row for row, text in enumerate(wrong) if text]:
            misses[possible] = texts([text for text in wrong if text])
    others: list[Example] = list(space.corpus.spread(made, stage.pairs)) if made else []
    return Vectors(
        images=torch.stack([space.vectors(pairs, exact) for exact in (False, True)]),
        captions=captions,
        generated=texts([written[image] for image in shown]) if shown else captions[:0],
        near_misses=misses,
        made_images=space.vectors(others) if others else captions[:0],
        made_from=texts([one.caption for one in others]) if others else captions[:0],
    )
