"""A graph on ONNX Runtime, for callers that share the cores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime

from unicap.model.runtime.cores import Load


class Sessions:
    """An image a core is a fifth faster than all cores on each image, but a lone caller wants them all."""

    def __init__(self, model: Path | bytes, alone: int, shared: int, load: Load) -> None:
        """`alone` and `shared` are threads. If they differ, the weights are held twice."""
        self._wide, self._load = open_session(model, alone), load
        self._narrow = self._wide if shared == alone else open_session(model, shared)

    def run(self, inputs: Mapping[str, Any], outputs: list[str] | None = None) -> list[Any]:
        results: list[Any] = (self._wide if len(self._load) <= 1 else self._narrow).run(outputs, inputs)
        return results


def open_session(model: Path | bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Leave the cores to the next step.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
