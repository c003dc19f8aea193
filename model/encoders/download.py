"""Files from the model hub, with progress that a log can hold."""

import sys
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.utils.tqdm import are_progress_bars_disabled
from tqdm import tqdm  # type: ignore[import-untyped]


class ProgressLines(tqdm):  # type: ignore[misc]
    """A line every few seconds. The hub's own bar rewrites its line, and so shows only on a terminal."""

    def __init__(self, *, desc: str, total: int | None = None, initial: int = 0, **_: Any) -> None:
        line = "Downloading {desc}: {n_fmt}B of {total_fmt}B"
        super().__init__(
            desc=desc,
            total=total,
            initial=initial,
            bar_format=line,
            unit_scale=True,
            mininterval=5,
            leave=False,
        )

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        print(self, file=sys.stderr, flush=True)


def download(repository: str, revision: str, name: str) -> Path:
    """`revision` is a commit, so a file that is in the hub's cache needs no network."""
    progress = None if sys.stderr.isatty() or are_progress_bars_disabled() else ProgressLines
    return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=progress))
