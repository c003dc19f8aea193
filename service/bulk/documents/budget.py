"""The processor time that reading one document may take.

Some arrangements of brackets, quotes and tags cost a parser the square of their length, in markdown-it too.
"""

import time

from unicap.service.bulk.documents.image import DocumentError

SECONDS = 3.0
SECONDS_A_CHARACTER = 1e-5  # About twice what a page of nothing but images needs.


class Budget:
    def __init__(self, characters: int) -> None:
        seconds = SECONDS + SECONDS_A_CHARACTER * characters
        self._earliest, self._end = time.monotonic() + seconds, time.thread_time() + seconds

    def check(self) -> None:
        if (
            time.monotonic() > self._earliest and time.thread_time() > self._end
        ):  # The first clock is cheaper.
            raise DocumentError("It is too slow to read. Look for brackets, quotes or tags that never close.")
