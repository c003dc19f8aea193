"""Making sure that the work saved in a run's folder belongs to the recipe that resumes it."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from unicap.model.bundle.folder import Manifest
from unicap.model.contract.errors import DataError
from unicap.model.runtime.files import atomic_path
from unicap.train.recipe import DECODING, Recipe, Stage

_PACE = frozenset({"steps", "checkpoint_every", "validate_every", "micro_batch_size", "cpu_offload"})


def claim_run(folder: Path, recipe: Recipe) -> None:
    """Until there is a checkpoint there is nothing to lose, so a corrected recipe just starts afresh."""
    dump = partial(recipe.model_dump, mode="json", exclude={"training", "scst", "scorer", *DECODING})
    if _check(folder / "recipe.json", "*/checkpoint.pt", dump(), dump(exclude_defaults=True)):
        (folder / "corpus.sqlite").unlink(missing_ok=True)
        shutil.rmtree(folder / "start", ignore_errors=True)
    _write(folder / "recipe.json", dump())


def claim_stage(folder: Path, stage: Stage, start: Manifest) -> None:
    dump = partial(stage.model_dump, mode="json", exclude=set(_PACE))
    settings = dump() | {"starting weights": start.sha256}
    _check(folder / "stage.json", "checkpoint.pt", settings, dump(exclude_defaults=True))
    _write(folder / "stage.json", settings)


def _check(record: Path, checkpoints: str, settings: dict[str, Any], chosen: dict[str, Any]) -> bool:
    """Whether the settings have changed. A key that an older record lacks counts only if it is `chosen`."""
    if not record.exists():
        return False
    saved, now = dict(_leaves(json.loads(record.read_bytes()))), dict(_leaves(settings))
    changed = {key[0]: 1 for key in saved | dict(_leaves(chosen)) if saved.get(key) != now.get(key)}
    if changed and any(record.parent.glob(checkpoints)):
        raise DataError(
            f"{record.parent} holds training with other settings ({', '.join(changed)}). "
            "Delete that folder or choose another --run-dir; encoded images stay cached."
        )
    return bool(changed)


def _leaves(value: Any, key: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if not isinstance(value, dict | list):
        yield key, value
        return
    for name, part in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(part, (*key, name))


def _write(record: Path, settings: dict[str, Any]) -> None:
    try:
        with atomic_path(record) as draft:
            draft.write_text(json.dumps(settings, indent=2))
    except OSError as error:
        raise DataError(f"Cannot write {record}: {error.strerror}. Choose another --run-dir.") from error
