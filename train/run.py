"""A recipe from start to end: data, a first bundle, cross-entropy, SCST, the finished bundle.

The run's folder keeps the result of each part, so running it again carries on where it stopped.
"""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import torch

from unicap.model.bundle.folder import Bundle, check_replaceable, load_bundle, load_manifest, save_bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.towers import describe_clip
from unicap.model.runtime.hardware import Hardware
from unicap.train.data.feed import Feed
from unicap.train.data.sampler import Sampler
from unicap.train.data.workspace import Workspace
from unicap.train.initial_bundle import new_bundle, with_styles
from unicap.train.loop.parallel import join_world
from unicap.train.loop.resume import claim_run, claim_stage
from unicap.train.loop.trainer import Objective, Trainer
from unicap.train.objectives.scst import Scst
from unicap.train.progress import say
from unicap.train.recipe import DECODING, CrossEntropyStage, Recipe, ScstStage
from unicap.train.regions.task import Regions
from unicap.train.task import Task
from unicap.train.text_only.stand_ins import TextOnly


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
    task = Regions() if recipe.model.regions else Task()
    with join_world(hardware.device) as world, ExitStack() as opened:
        with world.leader_first():
            if world.leader:
                claim_run(folder, recipe)
            space = opened.enter_context(closing(Workspace(recipe, folder, spec, store, hardware, world)))
            if world.leader:
                task.prepare(space)
                _write_start(space, task, adapter_rank)
        latest = folder / "start"
        with world.leader_first():  # It may have text to embed.
            feed = Feed(space, TextOnly(space, load_bundle(latest)) if space.text_sources else None)
        for stage in (recipe.training, recipe.scst):
            if stage:
                latest = _train(task, feed, load_bundle(latest), stage, styles_only=adapter_rank > 0)
        if world.leader:
            save_bundle(load_bundle(latest).with_manifest(**_decoding(recipe)), out)
            say(f"Wrote the bundle {out}. Serve it with: unicap serve {task.serve_flag} {out}")


def _write_start(space: Workspace, task: Task, adapter_rank: int) -> None:
    recipe, start = space.recipe, space.folder / "start"
    if start.exists():
        return
    torch.manual_seed(recipe.seed)
    if recipe.start_from:
        bundle = with_styles(load_bundle(recipe.start_from), recipe.styles, adapter_rank)
    else:
        bundle = new_bundle(space, task)
    if recipe.validation and recipe.validation.style not in bundle.manifest.styles:
        raise DataError(f"validation.style is {recipe.validation.style!r}, which no source has. Change it.")
    records = (*bundle.manifest.sources, *map(space.corpus.record, space.sources))
    changes = {"name": recipe.name, "sources": records, **_decoding(recipe)}
    save_bundle(bundle.with_manifest(**changes, trained_precision=space.features), start)


def _decoding(recipe: Recipe) -> dict[str, object]:
    """The recipe's settings, or where it is silent those of the bundle that it starts from."""
    base = load_manifest(recipe.start_from) if recipe.start_from else recipe
    return {key: getattr(recipe if key in recipe.model_fields_set else base, key) for key in DECODING}


def _train(
    task: Task, feed: Feed, bundle: Bundle, stage: CrossEntropyStage | ScstStage, styles_only: bool
) -> Path:
    """The folder of the stage's best bundle."""
    space, recipe = feed.space, feed.space.recipe
    if styles_only:
        for name, weight in bundle.network.named_parameters():
            own = ".adapter." in name or name == "style_bias.weight"
            weight.requires_grad_(own or (name == "styles.weight" and bundle.network.config.style_token))
    objective: Objective
    if isinstance(stage, ScstStage):
        sources = [number for number in space.sources if recipe.sources[number].name in stage.sources]
        sampler = Sampler(space.streams(sources), stage.batch_size, 0, recipe.seed)
        folder, objective, built_on = space.folder / "scst", Scst(stage, feed, bundle, sources), False
    else:
        sampler = Sampler(space.streams(space.sources), stage.batch_size, stage.min_human_share, recipe.seed)
        folder, objective = space.folder / "cross-entropy", task.objective(stage, feed, bundle)
        built_on = (space.folder / "scst" / "checkpoint.pt").exists()
    validate = partial(task.validate, space, recipe.validation.style) if recipe.validation else None
    if space.world.leader:
        claim_stage(folder, stage, bundle.manifest)
    Trainer(bundle, stage, objective, sampler, validate, folder, space.world, recipe.seed, built_on).run()
    space.world.mean(0)  # Wait until the leader has written the bundle.
    return folder / "best"
