"""Making sure that the work saved in a run's folder belongs to the recipe that resumes it."""

import json
import shutil
from pathlib import Path
from typing import Any

from model.bundle import Manifest
from model.errors import DataError
from model.files import atomic_path
from train.recipe import DECODING, Recipe, Stage

_PACE = frozenset({"steps", "checkpoint_every", "validate_every", "micro_batch_size", "cpu_offload"})


def claim_run(folder: Path, recipe: Recipe) -> None:
    """Until there is a checkpoint there is nothing to lose, so a corrected recipe just starts afresh."""
    settings = recipe.model_dump(mode="json", exclude={"training", "scst", "scorer", *DECODING})
    record = folder / "recipe.json"
    if changed := _changed(record, settings):
        if any(folder.glob("*/checkpoint.pt")):
            raise _refusal(folder, changed)
        (folder / "corpus.sqlite").unlink(missing_ok=True)
        shutil.rmtree(folder / "start", ignore_errors=True)
    _write(record, settings)


def claim_stage(folder: Path, stage: Stage, start: Manifest) -> None:
    settings = stage.model_dump(mode="json", exclude=set(_PACE)) | {"starting weights": start.sha256}
    record = folder / "stage.json"
    if (changed := _changed(record, settings)) and (folder / "checkpoint.pt").exists():
        raise _refusal(folder, changed)
    _write(record, settings)


def _changed(record: Path, settings: dict[str, Any]) -> list[str]:
    saved = json.loads(record.read_text()) if record.exists() else {}
    return [key for key, value in saved.items() if settings.get(key) != value]


def _write(record: Path, settings: dict[str, Any]) -> None:
    try:
        with atomic_path(record) as draft:
            draft.write_text(json.dumps(settings, indent=2))
    except OSError as error:
        raise DataError(f"Cannot write {record}: {error.strerror}. Choose another --run-dir.") from error


def _refusal(folder: Path, changed: list[str]) -> DataError:
    return DataError(
        f"{folder} holds training with other settings ({', '.join(changed)}). "
        "Delete that folder or choose another --run-dir; encoded images stay cached."
    )
