"""Caption pictures through a running service."""

import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import httpx
from pydantic import BaseModel

from benchmarks.everyday.parts import Picture, family
from unicap.model.contract.errors import UnicapError

Context = Literal["none", "own", "other"]
_BAD_IMAGE = (400, 413, 415)


class Captioned(BaseModel, extra="allow"):
    """The rest of the service's reply is kept too."""

    file_name: str
    caption: str  # Empty if the service refused the picture.
    review: bool | None = None


def context_for(picture: Picture, part: list[Picture], context: Context) -> str | None:
    """`other` is always the same path: another photo's for a photo, and from another repository."""
    if context != "other":
        return picture.path if context == "own" else None
    others = [
        other.path
        for other in part
        if other.repo != picture.repo and family(other.group) == family(picture.group)
    ]
    if not others:
        raise UnicapError(f"No other repository has {family(picture.group)} to take a path from.")
    return random.Random(f"context {picture.file_name}").choice(sorted(others))


def caption_pictures(url: str, contexts: dict[Path, str | None], jobs: int) -> Iterator[Captioned]:
    def caption(file: Path) -> Captioned:
        query = {} if (context := contexts[file]) is None else {"context": context}
        try:
            response = http.post("/caption", params=query, content=file.read_bytes())
        except httpx.HTTPError as error:
            raise UnicapError(f"No answer from {url} for {file.name}: {error}") from error
        asked = {"file_name": file.name, **query}
        if response.status_code in _BAD_IMAGE:
            return Captioned.model_validate(asked | {"caption": "", "refusal": response.text})
        if not response.is_success:
            raise UnicapError(f"{url} answered {response.status_code} for {file.name}: {response.text:.300}")
        return Captioned.model_validate(response.json() | asked)

    with httpx.Client(base_url=url, timeout=300) as http, ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(caption, contexts)
