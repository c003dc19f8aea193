"""One run of `unicap caption`: list the images, leave out the finished ones, and caption the rest."""

import asyncio
from contextlib import AbstractAsyncContextManager, closing

from unicap.model.api.client import Failure
from unicap.model.contract.reply import CaptionReply
from unicap.service.bulk.backend import Backend, Connect
from unicap.service.bulk.context import with_context
from unicap.service.bulk.delivery import Delivery
from unicap.service.bulk.finding.listing import ImageFile, list_images
from unicap.service.bulk.job import Job
from unicap.service.bulk.outputs import open_output
from unicap.service.bulk.report import Report, Tally
from unicap.service.bulk.scheduler import process_each
from unicap.service.bulk.search.index import IndexFiller


def run(job: Job, connect: Connect) -> int:
    """The number of files that failed. `connect` is called only if there is work for it."""
    with list_images(job.selection, job.shard) as images, open_output(job) as output:
        report = Report(Tally.CAPTIONED, images.passed_over)
        delivery = Delivery(job, output, images.namesakes, report)
        for shot in images.left():
            images.mark_finished(*filter(delivery.catch_up, shot))
        left = sum(map(len, images.left()))
        showing = report.showing(left, silent=job.quiet or (job.one_file and left > 0))

        async def work(connection: AbstractAsyncContextManager[Backend]) -> None:
            async def caption(item: ImageFile, image: bytes) -> CaptionReply | Failure:
                options = await asyncio.to_thread(
                    with_context, job.options, job.context_from, item.place, image
                )
                outcome = await backend.caption(image, options)
                report.count_writer(outcome)
                if job.index and isinstance(outcome, CaptionReply) and outcome.vector is not None:
                    await index.add(item, image, outcome.vector)
                return outcome

            async with connection as backend:
                await backend.check(job.options)
                output.journal.keep_to_writer(None if job.options.writer == "never" else backend.writer)
                with showing, output.writing(images.places()), closing(IndexFiller(backend.encoder)) as index:
                    await process_each(images.left(), backend.capacity, caption, delivery.deliver)

        if left:
            asyncio.run(work(connect()))
        else:
            with showing, output.writing(images.places()):
                pass  # The output may still lack rows that the journal has.
        return report.counts[Tally.FAILED]
