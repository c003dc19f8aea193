"""What a Parquet file of `unicap dataset` says of itself: which shard it captions, and how it was made."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import Place, reaching
from unicap.model.shards.parquet import open_parquet

METADATA_KEY = b"unicap"


class Provenance(BaseModel, frozen=True):
    origin: Literal["model-labelled"] = "model-labelled"
    shard: str  # A URL, or a path. Between local files it is relative, so that they can be moved together.
    fingerprint: str  # The shard's.
    run: dict[str, Any]  # All that decides what the rows hold. Defaults are left out.


def read_provenance(place: Place) -> Provenance | None:
    """None for another program's file."""
    with reaching(place), open_parquet(place) as file:
        text = (file.metadata.metadata or {}).get(METADATA_KEY)
    try:
        return Provenance.model_validate_json(text) if text else None
    except ValidationError as error:
        raise DataError(f"{place} is damaged, or from a newer unicap. Upgrade unicap.") from error
