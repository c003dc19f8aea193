"""`unicap-train label`: find the pictures that are not done, and write the teacher's captions of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import typer
from PIL import Image

from unicap.model.api.client import Failure
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.images import decode_whole
from unicap.model.text.escaping import as_line
from unicap.train.flags import flags_from
from unicap.train.labelling.labels import LabelFile
from unicap.train.labelling.settings import LabelSettings
from unicap.train.labelling.teacher import Teacher
from unicap.train.progress import say, tracked
from unicap.train.sources.folder_index import open_index
from unicap.train.sources.formats.sidecars import find_images

_MOST_REFUSALS_AT_FIRST = 50


@flags_from(LabelSettings)
def label(settings: LabelSettings) -> None:
    """Caption a folder with a larger model, to train on. Run it again to resume."""
    labelled = failed = 0
    try:
        labels = LabelFile(settings.out, settings.labeller)
        with open_index() as index:
            found = list(find_images(settings.folder, index))
        if not found:
            raise DataError(f"{settings.folder} holds no pictures.")
        left = [path for path in found if not labels.has(path)]
        for path, outcome in tracked(_outcomes(settings, left), "Labelling", len(left)):
            if isinstance(outcome, Failure):
                failed += 1
                say(as_line(f"{path}: {outcome.detail}"))
            else:
                labelled += 1
                labels.add(path, outcome)
    except OSError as error:
        raise DataError(f"Cannot use {error.filename or settings.out}: {error.strerror or error}.") from error
    say(f"{labelled:,} labelled, {len(found) - len(left):,} already done, {failed:,} failed: {settings.out}")
    if failed:
        raise typer.Exit(1)


def _outcomes(settings: LabelSettings, paths: list[Path]) -> Iterator[tuple[Path, list[str] | Failure]]:
    if not paths:
        return
    teacher, left = _open_teacher(settings), iter(paths)
    # On a first run, a teacher that labels none of the first pictures has been set up wrongly.
    refusals, proven = 0, settings.out.stat().st_size > 0
    with ThreadPoolExecutor() as pool:
        while batch := list(islice(left, settings.batch_size)):
            opened = dict(zip(batch, pool.map(partial(_open, side=settings.side), batch), strict=True))
            yield from ((path, one) for path, one in opened.items() if isinstance(one, Failure))
            pictures = {path: one for path, one in opened.items() if not isinstance(one, Failure)}
            answers = teacher.caption(list(pictures.values())) if pictures else []
            for path, outcome in zip(pictures, map(_usable, answers), strict=True):
                yield path, outcome
                proven |= not isinstance(outcome, Failure)
                if not proven and (refusals := refusals + 1) == _MOST_REFUSALS_AT_FIRST:
                    raise DataError(f"The teacher labelled none of the first {refusals} pictures. See above.")


def _usable(answer: list[str] | Failure) -> list[str] | Failure:
    if isinstance(answer, Failure):
        return answer
    distinct = list(dict.fromkeys(filter(None, answer)))
    return distinct or Failure(
        "empty", "The teacher finished no sentence. Raise --max-tokens, or change --prompt."
    )


def _open(path: Path, side: int) -> Image.Image | Failure:
    try:
        return Image.fromarray(decode_whole(path.read_bytes(), side))
    except (ImageError, OSError) as error:
        return Failure("unreadable", str(error))


def _open_teacher(settings: LabelSettings) -> Teacher:
    if settings.url:
        from unicap.train.labelling.server import ServerTeacher

        return ServerTeacher(settings.url, settings)
    from unicap.train.labelling.local import LocalTeacher
    from unicap.train.labelling.tuning import tuned_teacher

    return (
        tuned_teacher(settings.tune_on, settings)
        if settings.tune_on
        else LocalTeacher(settings.teacher, settings)
    )
