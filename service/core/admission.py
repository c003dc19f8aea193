"""The bounds on accepted work. Nothing waits here: past a bound, the answer is an immediate refusal."""

from collections.abc import Callable, Iterator, MutableSequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from unicap.service.core.errors import Fault, ServiceError
from unicap.service.settings import MIB, ModelSettings

_LARGE_UPLOAD = 4 * MIB


@dataclass(frozen=True)
class Tally:
    """A count with a cell for each process of the service. A process writes only its own."""

    cells: "MutableSequence[int] | memoryview" = field(default_factory=lambda: [0])
    own: int = 0

    @property
    def total(self) -> int:
        return sum(self.cells)

    def add(self, amount: int) -> None:
        self.cells[self.own] += amount

    def add_within(self, amount: int, most: int) -> bool:
        """It adds before it looks, so that two processes cannot both take the last place."""
        self.add(amount)
        if self.total <= most:
            return True
        self.add(-amount)
        return False


@dataclass
class Limit:
    tally: Tally
    most: int
    refusal: str

    def has_room(self, amount: int = 1) -> bool:
        return self.tally.total + amount <= self.most

    def hold(self, amount: int = 1) -> "Hold":
        hold = Hold(self)
        hold.add(amount)
        return hold


class Hold:
    """A part of a limit. It is given back by `release`, or at the end of a `with` block."""

    def __init__(self, limit: Limit) -> None:
        self._limit, self.amount = limit, 0

    def add(self, amount: int) -> None:
        if amount and not self._limit.tally.add_within(amount, self._limit.most):
            raise ServiceError(Fault.QUEUE_FULL, self._limit.refusal)
        self.amount += amount

    def release(self) -> None:
        self._limit.tally.add(-self.amount)
        self.amount = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Admission:
    """For the event loop's thread only. `tally` gives the count of that name."""

    TALLIES = ("queue", "costly", "reading", "bytes", "writing", "writing_bytes")

    def __init__(self, settings: ModelSettings, tally: Callable[[str], Tally] = lambda _: Tally()) -> None:
        self._settings, later = settings, "Try again in a moment"
        self.queue = Limit(tally("queue"), 0, f"The queue is full. {later}.")
        # Regions, scores and detailed captions cost several encoder passes, and get a part of the queue.
        self.costly = Limit(tally("costly"), 0, self.queue.refusal)
        # A picture leaves the queue while its text is read, so that plain photos keep all of their room.
        self.reading = Limit(
            tally("reading"), 0, f"Too many pictures are waiting to be read. {later}, or set read_text=never."
        )
        self.bytes = Limit(tally("bytes"), settings.max_queue_bytes, f"Too many bytes are queued. {later}.")
        # So does one that waits for the writer. Those hold only a part of the bytes, for the same reason.
        refusal = f"Too many pictures are waiting for the writer. {later}."
        self.writing = Limit(tally("writing"), settings.writer_queue, refusal)
        self.writing_bytes = Limit(tally("writing_bytes"), settings.max_queue_bytes // 2, refusal)
        self.large_uploads = 0  # How many have ended.

    def open(self, default_queue: int) -> None:
        """The queue's default size depends on the device, and so is known only once the model has loaded."""
        self.queue.most = self._settings.max_queue or default_queue
        self.costly.most = self.reading.most = min(self._settings.max_images, self.queue.most)

    @contextmanager
    def upload(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts bytes as they arrive: a slow client holds only what it has sent."""
        hold, most, seen = Hold(self.bytes), self.bytes.most, 0

        def count(size: int) -> None:
            nonlocal seen
            if (seen := seen + size) > most:
                detail = f"The request is over {most} bytes. Send less, or raise --max-queue-bytes."
                raise ServiceError(Fault.TOO_LARGE, detail)
            hold.add(size)

        try:
            yield count
        finally:
            hold.release()
            self.large_uploads += seen > _LARGE_UPLOAD
