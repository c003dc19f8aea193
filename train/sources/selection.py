"""The rows that a source's `where` and `split` keep."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.train.sources.columns import fold, require_column
from unicap.train.sources.source import Source

HELD_OUT = frozenset({"test", "val", "valid", "validation", "dev"})
_VALUES_TO_SHOW = 12


class RowFilter:
    """Remembers a few of the values that it turns down, to explain a selection that matches nothing."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._wanted = {fold(name): {fold_value(value)} for name, value in source.where.items()}
        if source.splits:
            self._wanted["split"] = {fold_value(split) for split in source.splits}
        self._unmet = {name: set(values) for name, values in self._wanted.items()}
        self._seen: dict[str, set[str]] = {name: set() for name in self._wanted}
        self._kept_any = False

    def check_columns(self, file: Path, names: Mapping[str, str]) -> None:
        for name in self._source.where:
            require_column(name, "where", file, names)
        if self._source.splits:
            require_column("split", "split", file, names)

    def keeps(self, row: Mapping[str, object]) -> bool:
        kept = True
        for name, wanted in self._wanted.items():
            value = fold_value(row.get(name))
            self._unmet[name].discard(value)
            if len(self._seen[name]) < _VALUES_TO_SHOW:
                self._seen[name].add(value)
            kept &= value in wanted
        self._kept_any |= kept
        return kept

    def check_matched(self, file: Path) -> None:
        """After the last row: a value that never came up is most likely misspelt."""
        for name, unmet in self._unmet.items():
            if unmet:
                seen = ", ".join(sorted(filter(None, self._seen[name]))) or "none"
                raise DataError(
                    f"No row of {file} has {name} = {min(unmet)}. "
                    f"Correct `where` or `split`; the values seen are: {seen}."
                )
        if self._wanted and not self._kept_any:
            raise DataError(f"No row of {file} meets all of `where` and `split` at once. Loosen them.")


def fold_value(value: object) -> str:
    return "" if value is None else unicodedata.normalize("NFKC", str(value)).strip().casefold()
