"""All that the service asks of a model, in this process or in another."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.guesses import Guess
from unicap.model.contract.options import Options
from unicap.model.contract.sight import Sight
from unicap.model.scoring.schema import Candidates, Scores
from unicap.service.core.description import EngineInfo
from unicap.service.core.metrics import Metrics, Timings

R = TypeVar("R")


class Job(Generic[R]):
    """Work whose result is an `R`. Jobs, results and errors hold no tensor, and can be pickled."""


@dataclass(frozen=True)
class CheckJob(Job[None]):
    """Fails if the model cannot honour the options."""

    options: Options


@dataclass(frozen=True)
class CaptionJob(Job[Sight]):
    pixels: Pixels  # [size, size, 3]
    options: Options


@dataclass(frozen=True)
class EmbedImageJob(Job[Floats]):
    pixels: Pixels


@dataclass(frozen=True)
class EmbedTextJob(Job[Floats]):
    text: str


@dataclass(frozen=True)
class PhrasesJob(Job[tuple[Guess, ...]]):
    """Scores a context's phrases against a picture's vector. The engine gives it to itself."""

    phrases: tuple[Guess, ...]
    vector: Floats


@dataclass(frozen=True)
class ScoreJob(Job[Scores]):
    vector: Floats  # The picture's.
    candidates: Candidates


@dataclass(frozen=True)
class LargeScoreJob(Job[Scores]):
    pixels: Pixels  # At the large encoder's size.
    candidates: Candidates


class JobRunner(Protocol):
    info: EngineInfo  # Kept up to date while it is running.

    def running(self, metrics: Metrics) -> AbstractAsyncContextManager[None]: ...

    async def run(self, job: Job[R]) -> tuple[R, Timings]:
        """Cancelling the call drops the job, if it has not begun."""
