"""The on-disk cache of CLIP towers exported to ONNX."""

import atexit
import pickle
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rich.console import Console

from unicap.model.contract.arrays import Precision
from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.spec import ClipSpec, Tower, Variant
from unicap.model.runtime.files import atomic_path, default_cache_dir

# Raising one exports that variant again. Raising "fast" or "exact" also makes users encode their training
# images again, since feature caches are keyed by `graph_id`: do that only if the features change.
GRAPH_REVISIONS: dict[Variant, int] = {"fast": 1, "exact": 1, "half": 2}
# Raising one of these only exports that graph again. It is for a change in the features' last bits.
_EDITIONS: dict[tuple[Tower, Variant], str] = {("image", "fast"): "-e2"}

Export = Callable[[], None]

_CHILD = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); pickle.load(sys.stdin.buffer)()"


def graph_id(spec: ClipSpec, variant: Variant) -> str:
    """Equal ids mean equal features."""
    return f"{spec.fingerprint}-{variant}-r{GRAPH_REVISIONS[variant]}"


def export_id(spec: ClipSpec, variant: Variant) -> str:
    """Also tells apart two sets of weights that go by one name."""
    return graph_id(spec, variant) + (f"-{spec.weights}" if spec.weights else "")


def _run_in_child(export: Export) -> None:
    """Exporting takes gigabytes that the allocator would keep; a child process gives them back.

    It is not multiprocessing's, which would run the caller's own script again.
    """
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        command = [sys.executable, "-Pc", _CHILD]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
            atexit.register(child.kill)  # So that it does not outlast a server that is told to stop.
            child.communicate(pickle.dumps(sys.path) + pickle.dumps(partial(_run_and_report, export, report)))
        if not report.exists():
            raise EncoderError(
                "The ONNX export was killed, most likely for lack of memory. Allow it 4 GB once."
            )
        if problem := report.read_text("utf-8"):
            raise EncoderError(problem)


def _run_and_report(export: Export, report: Path) -> None:
    """Writes what went wrong, if anything."""
    try:
        export()
        problem = ""
    except Exception as error:
        problem = str(error) if isinstance(error, EncoderError) else f"Cannot export to ONNX: {error}"
    report.write_text(problem, "utf-8", "replace")


@dataclass(frozen=True)
class ClipStore:
    """`clip_dir` holds CLIP's own weights, for machines that cannot reach the model hub."""

    cache_dir: Path = field(default_factory=default_cache_dir)
    clip_dir: Path | None = None
    run: Callable[[Export], None] = _run_in_child

    def graph(self, spec: ClipSpec, tower: Tower, precision: Precision) -> Path:
        return self.variant(spec, tower, spec.available(precision))

    def variant(self, spec: ClipSpec, tower: Tower, variant: Variant) -> Path:
        """The tower's ONNX file, exported on first use and again if it is found damaged."""
        edition = _EDITIONS.get((tower, variant), "")
        path = self.cache_dir / "onnx" / f"{tower}-{export_id(spec, variant)}{edition}.onnx"
        record = path.with_suffix(".crc32")  # A graph with damaged weights would still load.
        exported = path.is_file() and record.is_file()
        if exported and record.read_bytes() == _checksum(path):
            return path
        export, console = self._exporter(spec, tower, variant), Console(stderr=True, markup=False)
        reason = f" again, since {path} is damaged" if exported else "; this happens once"
        console.print(f"Preparing the {tower} encoder {spec.label}{reason}.", soft_wrap=True)
        try:
            with atomic_path(path) as draft, console.status("Fetching and exporting to ONNX"):
                self.run(partial(export, draft))
                with atomic_path(record) as record_draft:
                    record_draft.write_bytes(_checksum(draft))
        except OSError as error:
            raise EncoderError(
                f"Cannot write {path}: {error.strerror}. Set UNICAP_CACHE_DIR to a writable folder."
            ) from error
        return path

    def _exporter(self, spec: ClipSpec, tower: Tower, variant: Variant) -> Callable[[Path], None]:
        # Both are slow to import, and a warm start needs neither.
        if variant == "half":
            from unicap.model.encoders.export.half_graph import export_half

            return partial(export_half, self.variant(spec, tower, "exact"))
        from unicap.model.encoders.export.towers import export_tower

        return partial(export_tower, spec, tower, variant, self.clip_dir)


def _checksum(graph: Path) -> bytes:
    crc = 0
    with graph.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return b"%08x" % crc
