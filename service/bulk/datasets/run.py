"""One run of `unicap dataset`: list the shards, leave out the finished ones, and caption the rest."""

import tempfile
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any

from unicap.model.contract.errors import DataError
from unicap.model.shards.finding import SHARD_SUFFIXES, Place, find_shards, reaching, without_listings
from unicap.service.bulk.datasets.captioning import Part
from unicap.service.bulk.datasets.chunks import check_columns
from unicap.service.bulk.datasets.job import Job
from unicap.service.bulk.datasets.report import Report
from unicap.service.bulk.datasets.results import Draft, Results, result_names
from unicap.service.bulk.job import Shard

MakeParts = Callable[[Mapping[str, Place], Job], Generator[Part]]


def list_shards(sources: Sequence[str]) -> dict[str, Place]:
    """By their results' names, in an order that does not depend on how they were named."""
    found = {str(one): one for source in sources for one in find_shards(source)}
    # A shell's * also matches img2dataset's statistics.
    shards = [found[text] for text in sorted(found) if not text.endswith("_stats.json")]
    if other := next((one for one in shards or found.values() if not one.is_shard), None):
        raise DataError(
            f"{other} is not a shard, whose name ends in {', '.join(SHARD_SUFFIXES)}. "
            "For loose pictures, use `unicap caption`."
        )
    return result_names(without_listings(shards))


def run(
    shards: Mapping[str, Place],
    share: Shard,
    out: Place,
    job: Job,
    identity: dict[str, Any],
    make_parts: MakeParts,
    quiet: bool,
) -> bool:
    """Whether every shard of its `share` is done, with no new row that failed."""
    results, own = Results(out, shards, identity), list(shards)[share.number - 1 :: share.count]
    left = {name: shards[name] for name in results.missing(own)}
    if left:
        check_columns(next(iter(left.values())), job)
        results.check_writable()
    report = Report(len(left), len(own) - len(left), quiet)
    with report.showing():
        if left:
            with closing(make_parts(left, job)) as parts:
                _gather(parts, dict(left), results, report)
    return report.all_went_well


def _gather(parts: Generator[Part], left: dict[str, Place], results: Results, report: Report) -> None:
    drafts: dict[str, Draft] = {}
    try:
        for part in parts:
            if (name := part.position.shard) not in left:
                continue
            with reaching(tempfile.gettempdir()):
                drafts[name] = draft = drafts.get(name) or Draft(part.rows.schema)
                last = draft.add(part)
            report.seen(len(part.rows))
            if last is None:
                continue
            if last.fingerprint:
                results.publish(name, draft, last.fingerprint)
                report.written(draft.causes)
            else:
                report.unfinished(left[name], last.fault or "")
            del left[name]
            drafts.pop(name).close()
    finally:
        for draft in drafts.values():
            draft.close()
