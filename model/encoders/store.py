"""The on-disk cache of CLIP towers exported to ONNX."""

import multiprocessing
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from rich.console import Console

from model.encoders.spec import ClipSpec, Precision
from model.errors import EncoderError
from model.files import atomic_path, default_cache_dir

Tower = Literal["image", "text"]
Variant = Literal["fast", "exact", "half"]

GRAPH_REVISION = 1


def graph_id(spec: ClipSpec, variant: Variant) -> str:
    """Equal ids mean equal features."""
    return f"{spec.fingerprint}-{variant}-r{GRAPH_REVISION}"


@dataclass(frozen=True)
class ClipStore:
    """`clip_dir` holds CLIP's own weights, for machines that cannot reach the model hub."""

    cache_dir: Path = field(default_factory=default_cache_dir)
    clip_dir: Path | None = None

    def graph(self, spec: ClipSpec, tower: Tower, precision: Precision) -> Path:
        return self.variant(spec, tower, spec.available(precision))

    def variant(self, spec: ClipSpec, tower: Tower, variant: Variant) -> Path:
        """The tower's ONNX file, exported on first use."""
        path = self.cache_dir / "onnx" / f"{tower}-{graph_id(spec, variant)}.onnx"
        if not path.is_file():
            console = Console(stderr=True)
            console.print(f"Preparing the {tower} encoder {spec.label}; this happens once.", markup=False)
            try:
                with atomic_path(path) as draft, console.status("Fetching and exporting to ONNX"):
                    self._export(spec, tower, variant, draft)
            except OSError as error:
                raise EncoderError(
                    f"Cannot write {path}: {error.strerror}. Set UNICAP_CACHE_DIR to a writable folder."
                ) from error
        return path

    def _export(self, spec: ClipSpec, tower: Tower, variant: Variant, path: Path) -> None:
        # Exporting takes gigabytes that the allocator would keep; a child process gives them back.
        # As a daemon, it does not hold up a server that is told to stop.
        context = multiprocessing.get_context("spawn")
        reports, report = context.Pipe(duplex=False)
        arguments = (report, spec, tower, variant, self.clip_dir, path)
        child = context.Process(target=_export_here, args=arguments, daemon=True)
        child.start()
        report.close()
        try:
            problem = reports.recv()
        except EOFError:
            problem = "The ONNX export was killed, most likely for lack of memory. Allow it 4 GB once."
        finally:
            reports.close()
        child.join()
        if problem:
            raise EncoderError(problem)


def _export_here(
    report: Connection, spec: ClipSpec, tower: Tower, variant: Variant, clip_dir: Path | None, path: Path
) -> None:
    """Sends what went wrong, or None."""
    from model.encoders.export.towers import export_tower

    try:
        export_tower(spec, tower, variant, clip_dir, path)
        report.send(None)
    except EncoderError as error:
        report.send(str(error))
    except Exception as error:
        report.send(f"Cannot export {spec.label} to ONNX: {error}")
