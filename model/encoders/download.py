"""Files from the model hub, with progress that a log can hold."""

import sys
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm  # type: ignore[import-untyped]


class ProgressLines(tqdm):  # type: ignore[misc]
    """A line every few seconds. The hub's own bar rewrites its line, and so shows only on a terminal."""

    def __init__(self, **settings: Any) -> None:
        line = "Downloading {desc}: {n_fmt}B of {total_fmt}B"
        super().__init__(**{"mininterval": 5, **settings, "bar_format": line, "position": 0, "leave": False})

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        print(self, file=sys.stderr, flush=True)


def download(repository: str, revision: str, name: str) -> Path:
    """`revision` is a commit, so a file that is in the hub's cache needs no network."""
    progress = None if sys.stderr.isatty() else ProgressLines
    return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=progress))
