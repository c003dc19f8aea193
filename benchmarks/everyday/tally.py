"""Join a reading's grades to its key, and count them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

from benchmarks.everyday.parts import family
from benchmarks.everyday.records import numbered_lines, read_records
from benchmarks.everyday.sheets import Entry
from unicap.model.contract.errors import UnicapError

Grade = Literal["publishable", "thin", "error"]
_GRADES: dict[str, Grade] = {grade[0]: grade for grade in get_args(Grade)}
_LINE = re.compile(r"\s*(\d+[a-z])\s+([pte])(\s|$)")
_COLUMNS = (
    "Pictures",
    "System",
    "Count",
    "Publishable",
    "Thin",
    "Error",
    "No review",
    "Of those, publishable",
)


class Verdict(Entry):
    model_labelled_grade: Grade


def read_verdicts(reading: Path) -> list[Verdict]:
    """A picture that a system gave no caption counts as its error."""
    key, grades = read_records(reading / "key.jsonl", Entry), _read_grades(reading / "sheets")
    labels = {entry.label for entry in key if entry.label}
    if unknown := [label for label in grades if label not in labels]:
        raise UnicapError(f"These are graded, but on no sheet: {' '.join(unknown)}.")
    if missing := sorted(labels - grades.keys(), key=lambda label: (len(label), label)):
        raise UnicapError(f"{len(missing)} of the captions have no grade yet: {' '.join(missing[:40])}")
    return [
        Verdict(
            **entry.model_dump(exclude={"label"}),
            model_labelled_grade=grades[entry.label] if entry.label else "error",
        )
        for entry in sorted(key, key=lambda entry: (entry.file_name, entry.system))
    ]


def _read_grades(sheets: Path) -> dict[str, Grade]:
    grades: dict[str, Grade] = {}
    for file in sorted(sheets.glob("grades*.txt")):
        for number, line in numbered_lines(file):
            if not (match := _LINE.match(line.lower())):
                raise UnicapError(f"{file}, line {number}: write a label and P, T or E, such as '12a P'.")
            label, grade = match[1], _GRADES[match[2]]
            if grades.setdefault(label, grade) != grade:
                raise UnicapError(f"{file}, line {number}: {label} already has another grade.")
    return grades


def table(verdicts: list[Verdict]) -> str:
    """In Markdown."""
    rows = [_COLUMNS, ("---",) * len(_COLUMNS), *_rows(verdicts)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _rows(verdicts: list[Verdict]) -> Iterator[tuple[str, ...]]:
    for pictures in ("photos", "graphics", "all"):
        chosen = [one for one in verdicts if pictures in ("all", family(one.group))]
        for system in sorted({one.system for one in chosen}):
            own = [one for one in chosen if one.system == system]
            shares = [_share([one.model_labelled_grade == grade for one in own]) for grade in get_args(Grade)]
            has_review = any(one.review is not None for one in own)
            passed = _share([one.review is False for one in own] if has_review else [])
            usable = _share([one.model_labelled_grade == "publishable" for one in own if one.review is False])
            yield pictures, system, str(len(own)), *shares, passed, usable


def _share(answers: list[bool]) -> str:
    return f"{sum(answers) / len(answers):.1%} ({sum(answers)})" if answers else "-"
