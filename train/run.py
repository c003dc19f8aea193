"""A recipe from start to end: data, a first bundle, cross-entropy, SCST, the finished bundle.

The run's folder keeps the result of each part, so running it again carries on where it stopped.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import torch

from model.bundle import Bundle, check_replaceable, load_bundle, load_manifest, save_bundle
from model.encoders.store import ClipStore
from model.encoders.towers import describe_clip
from model.errors import DataError
from model.runtime.hardware import Hardware
from train.data.collator import Collator, caption_images
from train.data.feed import Feed
from train.data.sampler import Sampler, Stream
from train.data.workspace import VALIDATION, Workspace
from train.evaluation.cider import corpus_cider
from train.initial_bundle import new_bundle, with_styles
from train.keywords.marks import Marker
from train.loop.parallel import join_world
from train.loop.resume import claim_run, claim_stage
from train.loop.trainer import Objective, Trainer
from train.objectives.cross_entropy import CrossEntropy
from train.objectives.scst import Rehearsed, Scst
from train.progress import say
from train.recipe import DECODING, HUMAN, CrossEntropyStage, Recipe, ScstStage, Stage
from train.regions.crops import Crops
from train.regions.objective import RegionLoss, region_cider
from train.text_only.stand_ins import TextOnly


def run_recipe(
    recipe: Recipe, out: Path, folder: Path, store: ClipStore, hardware: Hardware, adapter_rank: int = 0
) -> None:
    """With an `adapter_rank`, only the styles' own weights of `recipe.start_from` are trained."""
    check_replaceable(out)
    if not (recipe.training or recipe.scst):
        raise DataError("That recipe tunes a scorer. Give it to `unicap-train tune-scorer`.")
    if recipe.start_from:
        base = load_manifest(recipe.start_from)
        recipe, spec = recipe.model_copy(update={"model": base.architecture}), base.clip
    else:
        spec = describe_clip(recipe.encoder.name, recipe.encoder.pretrained, store.clip_dir)
    if recipe.model.regions and spec.preprocessing.resize == "crop":
        raise DataError(
            f"{spec.label} sees only the middle of a picture, so it cannot learn regions. Use SigLIP."
        )
    with join_world(hardware.device) as world:
        with world.leader_first():
            if world.leader:
                claim_run(folder, recipe)
            space = Workspace(recipe, folder, spec, store, hardware, world)
            if world.leader:
                _prepare(space, adapter_rank)
        with closing(space):
            latest = folder / "start"
            feed = _feed(space, load_bundle(latest))
            if recipe.training:
                latest = _cross_entropy(feed, load_bundle(latest), recipe.training, adapter_rank > 0)
            if recipe.scst:
                latest = _scst(feed, load_bundle(latest), recipe.scst)
        if world.leader:
            save_bundle(load_bundle(latest).with_manifest(**_decoding(recipe)), out)
            flag = "--regions-model" if recipe.model.regions else "--model"
            say(f"Wrote the bundle {out}. Serve it with: unicap serve {flag} {out}")


def _prepare(space: Workspace, adapter_rank: int) -> None:
    recipe, start = space.recipe, space.folder / "start"
    space.index()
    if recipe.model.regions:
        if space.text_sources or recipe.scst:
            raise DataError(
                "A network for regions learns from images by cross-entropy. Remove text and [scst]."
            )
        for source in (*space.sources, *([VALIDATION] if recipe.validation else [])):
            Crops(space).encode(source)
    if start.exists():
        return
    torch.manual_seed(recipe.seed)
    if recipe.start_from:
        bundle = with_styles(load_bundle(recipe.start_from), recipe.styles, adapter_rank)
    else:
        bundle = new_bundle(space)
    if recipe.validation and recipe.validation.style not in bundle.manifest.styles:
        raise DataError(f"validation.style is {recipe.validation.style!r}, which no source has. Change it.")
    records = (*bundle.manifest.sources, *map(space.corpus.record, space.sources))
    changes = {"name": recipe.name, "sources": records, **_decoding(recipe)}
    save_bundle(bundle.with_manifest(**changes, trained_precision=space.features), start)


def _decoding(recipe: Recipe) -> dict[str, object]:
    """The recipe's settings, or where it is silent those of the bundle that it starts from."""
    base = load_manifest(recipe.start_from) if recipe.start_from else recipe
    return {key: getattr(recipe if key in recipe.model_fields_set else base, key) for key in DECODING}


def _feed(space: Workspace, bundle: Bundle) -> Feed:
    with space.world.leader_first():  # It may have text to embed.
        return Feed(space, TextOnly(space, bundle) if space.text_sources else None)


def _marker(space: Workspace, bundle: Bundle) -> Marker | None:
    config = bundle.network.config
    return Marker(bundle.dictionary, space.wordnet) if config.marks and space.wordnet else None


def _cross_entropy(feed: Feed, bundle: Bundle, stage: CrossEntropyStage, styles_only: bool) -> Path:
    space = feed.space
    if styles_only:
        for name, weight in bundle.network.named_parameters():
            own = ".adapter." in name or name == "style_bias.weight"
            weight.requires_grad_(own or (name == "styles.weight" and bundle.network.config.style_token))
    collator = Collator(bundle, space.world.device)
    objective: Objective = (
        RegionLoss(stage, feed, collator, bundle.tokenizer)
        if bundle.network.config.regions
        else CrossEntropy(stage, feed, collator, _marker(space, bundle))
    )
    return _train(space, bundle, "cross-entropy", stage, objective, space.sources, stage.min_human_share)


def _scst(feed: Feed, bundle: Bundle, stage: ScstStage) -> Path:
    space = feed.space
    sources = [number for number in space.sources if space.recipe.sources[number].name in stage.sources]
    if stage.borrowed_references and not feed.text_only:
        raise DataError("scst.borrowed_references needs a text-only source to borrow from.")
    bundle.network.to(space.world.device)
    collator = Collator(bundle, space.world.device)
    scst = Scst(stage, feed, collator, bundle, sources)
    if not stage.rehearsal:
        return _train(space, bundle, "scst", stage, scst, sources, min_human_share=0)
    settings = CrossEntropyStage(steps=1, micro_batch_size=stage.micro_batch_size * stage.beam_size)
    rewarded = frozenset(space.recipe.sources[source].style for source in sources)
    rehearsal = CrossEntropy(settings, feed, collator, _marker(space, bundle), rewarded)
    objective = Rehearsed(scst, rehearsal, _streams(space, space.sources), stage.rehearsal)
    return _train(space, bundle, "scst", stage, objective, sources, min_human_share=0)


def _streams(space: Workspace, sources: Sequence[int]) -> list[Stream]:
    streams = []
    for source in sources:
        record, weight = space.corpus.record(source), space.recipe.sources[source].weight
        human = record.style == HUMAN and record.images > 0
        streams.append(Stream(source, record.captions, weight or record.captions, human))
    return streams


def _train(
    space: Workspace,
    bundle: Bundle,
    name: str,
    stage: Stage,
    objective: Objective,
    sources: Sequence[int],
    min_human_share: float,
) -> Path:
    sampler = Sampler(_streams(space, sources), stage.batch_size, min_human_share, space.recipe.seed)
    folder = space.folder / name
    if space.world.leader:
        claim_stage(folder, stage, bundle.manifest)
    Trainer(
        bundle, stage, objective, sampler, _validator(space), folder, space.world, space.recipe.seed
    ).run()
    space.world.mean(0)  # Wait until the leader has written the bundle.
    return folder / "best"


def _validator(space: Workspace) -> Callable[[Bundle], float] | None:
    if (source := space.recipe.validation) is None:
        return None

    if space.recipe.model.regions:
        return partial(region_cider, space)

    def cider(bundle: Bundle) -> float:
        digests, references = zip(*space.corpus.images(VALIDATION), strict=True)
        return corpus_cider(list(caption_images(bundle, space, digests, source.style)), references)

    return cider
