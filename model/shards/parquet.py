"""Parquet shards: a row a sample, with its picture as Hugging Face's `datasets` or img2dataset has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import Place, cause
from unicap.model.shards.record import Record

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise DataError("Parquet needs more packages. Run: pip install 'unicap[datasets]'") from error

_USUAL_PICTURES = ("image", "img", "jpg", "jpeg", "png", "webp")
_USUAL_KEYS = ("key", "__key__", "id", "uid", "image_id")
_ROWS_AT_ONCE = 16


@contextmanager
def open_parquet(shard: Place) -> Iterator[pq.ParquetFile]:
    """With a buffer of its own, pyarrow holds a page at a time and not a whole row group."""
    with shard.files.open(shard.path) as file:
        yield pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)


def read_parquet(shard: Place, faults: list[str], image_column: str | None = None) -> Iterator[Record]:
    """Damage is described in `faults`. An `image_column` of "" leaves the pictures unread."""
    try:
        with open_parquet(shard) as file:
            picture = _picture_column(shard, file.schema_arrow, image_column)
            names = [one.name for one in file.schema_arrow if one.name == picture or _is_plain(one.type)]
            batches = file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False)
            for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
                keys = (str(row[name]) for name in _USUAL_KEYS if row.get(name) is not None)
                files = {picture: _content(row.pop(picture))} if picture else {}
                yield Record(next(keys, f"{shard.stem}/{number}"), files, tuple(files), row)
    except DataError:
        raise
    except pa.ArrowInvalid as error:
        faults.append(f"the shard is cut off, or is not a Parquet file ({cause(error)})")
    except Exception as error:  # The errors of fsspec's many clients share no narrower base class.
        faults.append(f"the shard cannot be read: {cause(error)}")


def _picture_column(shard: Place, schema: pa.Schema, wanted: str | None) -> str | None:
    found: list[str] = [one.name for one in schema if _is_picture(one.type)]
    if wanted == "" or not found:
        return None
    usual = [name for name in found if name.lower() in _USUAL_PICTURES]
    chosen = [name for name in found if name.lower() == wanted.lower()] if wanted else usual or found
    if len(chosen) != 1:
        raise DataError(f"For {shard}, set `image_column` (--image-column) to one of: {', '.join(found)}.")
    return chosen[0]


def _is_picture(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names and all(
            _is_picture(one.type) if one.name == "bytes" else _is_plain(one.type) for one in kind
        )
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def _is_plain(kind: pa.DataType) -> bool:
    """Text, numbers and groups of them. An extension type's values could be pickles, as some of Ray's are."""
    if isinstance(kind, pa.BaseExtensionType):
        return False
    if pa.types.is_dictionary(kind):
        return _is_plain(kind.value_type)
    if kind.num_fields:
        return all(_is_plain(kind.field(at).type) for at in range(kind.num_fields))
    others = (pa.string(), pa.large_string(), pa.string_view(), pa.bool_(), pa.null())
    return bool(kind in others or pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _content(cell: Any) -> bytes:
    """A cell's `path` is never opened: a shard must not be able to name this machine's files."""
    return (cell["bytes"] if isinstance(cell, dict) else cell) or b""
