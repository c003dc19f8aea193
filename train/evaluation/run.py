"""One evaluation from start to end: read, caption, score, write."""

import gzip
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unicap.model.contract.errors import DataError
from unicap.model.runtime.files import atomic_path
from unicap.train.evaluation.captioning import caption_all
from unicap.train.evaluation.metrics import MetricName, Scorecard
from unicap.train.evaluation.metrics.suite import MetricSuite
from unicap.train.evaluation.references import Photos, read_references, read_results
from unicap.train.evaluation.report import render_report
from unicap.train.evaluation.settings import Settings
from unicap.train.progress import say


def run_evaluation(settings: Settings) -> Scorecard:
    inputs = (
        settings.references,
        settings.captions,
        settings.training_captions,
        settings.objects,
        settings.synonyms,
    )
    if settings.save_captions:
        _check_output(settings.save_captions, inputs)
    if settings.html:
        _check_output(settings.html, (*inputs, settings.save_captions))

    items = read_references(settings.references, settings.split, settings.encoding)
    has_references = any(item.references for item in items)
    results = []
    if settings.captions:
        results = read_results(settings.captions, items, settings.encoding)
        if len(results) < len(items):
            say(f"{settings.captions} covers {len(results):,} of the {len(items):,} images.")
        items = [one.item for one in results]

    photos = None
    photos_needed = not settings.captions or MetricName.CLIP in settings.chosen.wanted
    if photos_needed or settings.html:
        try:
            photos = Photos(items, settings.references, settings.images)
        except DataError as error:
            if photos_needed or settings.images:
                raise
            say(f"The report has no photos. {error}")

    suite = MetricSuite(settings, items)
    try:
        if photos and not settings.captions:
            results.extend(caption_all(settings, items, photos))
    finally:  # What was captioned is kept even if the service goes away for good.
        if settings.save_captions and results:
            entries = [{"image_id": one.item.id, "caption": one.caption} for one in results]
            _write(settings.save_captions, json.dumps(entries))

    scored = [one for one in results if one.item.references or not has_references]
    if not scored:
        raise DataError(f"{settings.references} has no references for any image that has a caption.")
    if len(scored) < len(results):
        say(f"Images with no usable reference, which are not scored: {len(results) - len(scored):,}")
    scores = suite.score(scored, photos)
    scores.skipped = len(items) - len(results)
    for metric, reason in scores.left_out.items():
        say(f"{metric} was left out: {reason}")

    if settings.html:
        _write(settings.html, render_report(_title(settings), scores, scored, photos))
        say(f"Wrote {settings.html}")
    return scores


def _title(settings: Settings) -> str:
    subject = settings.url or (settings.captions or settings.bundle).resolve().name
    style = f" ({settings.options.style})" if settings.options.style else ""
    return f"{subject}{style} on {settings.references.name}"


def _check_output(path: Path, others: Iterable[Path | None]) -> None:
    """Called first, so that a slip in a path does not cost an hour of captioning."""
    if path.is_dir():
        raise DataError(f"{path} is a folder. Name a file to write.")
    if any(other and other.resolve() == path.resolve() for other in others):
        raise DataError(f"Writing {path} would replace another file of this command. Choose another name.")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def _write(path: Path, text: str) -> None:
    data = text.encode(errors="replace")
    with _writing(path), atomic_path(path) as draft:
        draft.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
