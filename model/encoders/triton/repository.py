"""Writes a Triton model repository for one CLIP encoder. docs/triton.md shows the layout."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import get_args

import onnx
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.export.pooling import add_pooled_grid
from unicap.model.encoders.spec import ClipSpec, Tower
from unicap.model.encoders.store import ClipStore, export_id
from unicap.model.encoders.triton import build_engines
from unicap.model.encoders.triton.configs import (
    Serving,
    config_path,
    config_text,
    graph_name,
    model_name,
    model_version,
    pooled_output,
)
from unicap.model.encoders.triton.probes import write_probes
from unicap.model.runtime.files import atomic_path

BUILD_SCRIPT = "build_engines.py"

_LOCK = ".unicap.lock"
_RECORD = "unicap.json"
_LAYOUT_REVISION = 1  # Raise it when the same request comes to give other files.


class _Request(BaseModel):
    layout: int
    graphs: list[str]
    serving: Serving


class _Record(BaseModel):
    """What a model's folder was made from, and which of its files are unicap's to replace."""

    request: _Request
    sha256: dict[str, str]


def export_repository(folder: Path, spec: ClipSpec, store: ClipStore, serving: Serving) -> bool:
    """Bring the two models in `folder` up to date, and say whether anything had to be written.

    The models are replaced, never `folder` itself, which may be a mount point or hold other models.
    """
    graphs = [export_id(spec, variant) for variant in serving.variants(spec).values()]
    request = _Request(layout=_LAYOUT_REVISION, graphs=graphs, serving=serving)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            return _update(folder, spec, store, request)
    except OSError as error:
        raise EncoderError(
            f"Cannot write the model repository {folder}: {error.strerror}. Name a writable folder."
        ) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Replicas that share a volume export at the same moment."""
    with ExitStack() as held:
        # A read-only repository may be up to date, and some network file systems cannot lock.
        with suppress(OSError, NotImplementedError):
            held.enter_context(FileLock(folder / _LOCK))
        yield


def _update(folder: Path, spec: ClipSpec, store: ClipStore, request: _Request) -> bool:
    models: dict[Tower, Path] = {tower: folder / model_name(tower) for tower in get_args(Tower)}
    stale = {tower: model for tower, model in models.items() if not _is_current(model, request)}
    for model in stale.values():
        _check_replaceable(model)
    script = folder / BUILD_SCRIPT
    needs_script = not request.serving.cpu_only and not _script_is_current(script)

    for model in models.values():  # Triton would take a killed export's draft for a broken model.
        for draft in folder.glob(f".{model.name}.*/new"):
            shutil.rmtree(draft.parent)
    with ExitStack() as drafts:  # Nothing is replaced until everything is written.
        for tower, model in stale.items():
            _write_model(drafts.enter_context(atomic_path(model)), spec, tower, store, request)
        if needs_script:
            shutil.copyfile(build_engines.__file__, drafts.enter_context(atomic_path(script)))
    return bool(stale) or needs_script


def _write_model(model: Path, spec: ClipSpec, tower: Tower, store: ClipStore, request: _Request) -> None:
    serving = request.serving
    variants = serving.variants(spec)
    version = model / model_version(spec)
    version.mkdir(parents=True)
    for variant in set(variants.values()):
        graph = onnx.load(store.variant(spec, tower, variant))
        if tower == "image" and serving.grid_side:
            add_pooled_grid(graph, spec, serving.grid_side, pooled_output(serving.grid_side))
        onnx.save(graph, version / graph_name(variant))
    item = [dimension.dim_value for dimension in graph.graph.input[0].type.tensor_type.shape.dim[1:]]
    for target in variants:
        path = model / config_path(target)
        path.parent.mkdir(exist_ok=True)
        path.write_text(config_text(spec, tower, item, target, serving), encoding="utf-8")
    if "tensorrt" in variants:
        write_probes(
            model, version / graph_name("exact"), spec, tower, store.clip_dir, serving.max_batch_size
        )
    record = _Record(request=request, sha256={name: _sha256(model / name) for name in _files(model)})
    (model / _RECORD).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _is_current(model: Path, request: _Request) -> bool:
    record = _read_record(model)
    if record is None or record.request != request:
        return False
    return all(
        (model / name).is_file() and _sha256(model / name) == record.sha256[name] for name in record.sha256
    )


def _script_is_current(script: Path) -> bool:
    if not script.exists():
        return False
    found, wanted = script.read_bytes(), Path(build_engines.__file__).read_bytes()
    if b"`unicap export`" not in found:
        raise _foreign(script)
    return found == wanted


def _check_replaceable(model: Path) -> None:
    if model.is_symlink() or model.is_file():
        raise _foreign(model)
    record = _read_record(model)
    for name in _files(model):
        engine = Path(name).name in (build_engines.PLAN, build_engines.CANDIDATE)
        if record is None or not (name in record.sha256 or name == _RECORD or engine):
            raise _foreign(model / name)


def _foreign(path: Path) -> EncoderError:
    return EncoderError(
        f"Exporting would delete {path}, which unicap did not write. Move it, or name another folder."
    )


def _read_record(model: Path) -> _Record | None:
    try:
        return _Record.model_validate_json((model / _RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def _files(model: Path) -> list[str]:
    found = (path for path in model.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(model).as_posix() for path in found)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
