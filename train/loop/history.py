"""Every step's figures, as JSON Lines and as TensorBoard curves."""

import json
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter


class History:
    def __init__(self, folder: Path, resumed_at: int, writing: bool) -> None:
        self._path = folder / "history.jsonl"
        self._board = SummaryWriter(str(folder), purge_step=resumed_at + 1) if writing else None
        if writing and self._path.exists():
            with self._path.open("rb+") as file:  # Steps after the checkpoint will be done again.
                for _ in range(resumed_at):
                    file.readline()
                file.truncate(file.tell())

    def add(self, step: int, figures: dict[str, float]) -> None:
        if self._board is None:
            return
        with self._path.open("a") as file:
            print(json.dumps({"step": step} | figures), file=file)
        for name, value in figures.items():
            self._board.add_scalar(name, value, step)

    def close(self) -> None:
        if self._board is not None:
            self._board.close()
