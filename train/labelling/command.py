"""`unicap-train label`: find the pictures that are not done, and write the teacher's captions of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice

import typer
from PIL import Image

from unicap.model.api.client import Failure
from unicap.model.contract.errors import DataError, ImageError
from unicap.model.images import decode_whole
from unicap.model.text.escaping import as_line
from unicap.train.flags import flags_from
from unicap.train.labelling.labels import LabelFile
from unicap.train.labelling.pictures import Picture, find_pictures
from unicap.train.labelling.settings import LabelSettings
from unicap.train.labelling.teacher import Teacher
from unicap.train.progress import say, tracked

_MOST_REFUSALS_AT_FIRST = 50


@flags_from(LabelSettings)
def label(settings: LabelSettings) -> None:
    """Caption a folder or shards with a larger model, to train on. Run it again to resume."""
    labelled = failed = done = 0

    def fail(line: str) -> None:
        nonlocal failed
        failed += 1
        say(as_line(line))

    def is_left(picture: Picture) -> bool:
        nonlocal done
        done += (has := labels.has(picture))
        return not has

    try:
        labels = LabelFile(settings.out, settings.labeller)
        found = find_pictures(settings.folder, fail)
        total = sum(not labels.has(one) for one in found) if isinstance(found, list) else None
        for picture, outcome in tracked(_outcomes(settings, filter(is_left, found)), "Labelling", total):
            if isinstance(outcome, Failure):
                fail(f"{picture}: {outcome.detail}")
            else:
                labelled += 1
                labels.add(picture, outcome)
    except OSError as error:
        raise DataError(f"Cannot use {error.filename or settings.out}: {error.strerror or error}.") from error
    say(f"{labelled:,} labelled, {done:,} already done, {failed:,} failed: {settings.out}")
    if failed:
        raise typer.Exit(1)


def _outcomes(
    settings: LabelSettings, left: Iterator[Picture]
) -> Iterator[tuple[Picture, list[str] | Failure]]:
    if not (first := next(left, None)):
        return
    teacher, left = _open_teacher(settings), chain([first], left)
    # On a first run, a teacher that labels none of the first pictures has been set up wrongly.
    refusals, proven = 0, settings.out.stat().st_size > 0
    with ThreadPoolExecutor() as pool:
        while batch := list(islice(left, settings.batch_size)):
            opened = dict(zip(batch, pool.map(partial(_open, side=settings.side), batch), strict=True))
            yield from ((source, one) for source, one in opened.items() if isinstance(one, Failure))
            pictures = {source: one for source, one in opened.items() if not isinstance(one, Failure)}
            answers = teacher.caption(list(pictures.values())) if pictures else []
            for source, outcome in zip(pictures, map(_usable, answers), strict=True):
                yield source, outcome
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


def _open(picture: Picture, side: int) -> Image.Image | Failure:
    try:
        return Image.fromarray(decode_whole(picture.read(), side))
    except (DataError, ImageError, OSError) as error:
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
