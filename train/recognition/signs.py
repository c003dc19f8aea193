"""Taking the verdicts' signs again, so that a new head needs no new reading of captions."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from model.errors import DataError
from model.recognition.recognizer import Findings
from model.recognition.reliability import Signs, decoded_signs
from train.progress import tracked
from train.recognition.calibration import Verdict

_CONFIDENCE, _NAME_CHANCE = 4, 5  # Of the decoded signs, these come from the decoder and its keywords.


def with_new_signs(
    verdicts: Sequence[Verdict], folders: Sequence[Path], look: Callable[[bytes], Findings]
) -> list[Verdict]:
    """A partly composed caption keeps its signs, since it does not tell which words were the decoder's."""
    paths = {one.picture: _find(one.picture, folders) for one in verdicts if _is_decoded(one)}
    findings = {name: look(path.read_bytes()) for name, path in tracked(paths.items(), "Looking", len(paths))}
    return [_renewed(one, findings[one.picture]) if _is_decoded(one) else one for one in verdicts]


def _is_decoded(verdict: Verdict) -> bool:
    return bool(verdict.signs.decoded) and not verdict.signs.composed


def _find(picture: str, folders: Sequence[Path]) -> Path:
    for folder in folders:
        if (folder / picture).is_file():
            return folder / picture
    raise DataError(f"A verdict is on {picture}, which is not in {' or '.join(map(str, folders))}.")


def _renewed(verdict: Verdict, findings: Findings) -> Verdict:
    old = verdict.signs.decoded
    new = decoded_signs(verdict.caption, 1 / (1 + math.exp(-old[_CONFIDENCE])), findings, old[_NAME_CHANCE])
    return verdict.model_copy(update={"signs": Signs(tuple(round(float(sign), 3) for sign in new))})
