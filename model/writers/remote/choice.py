"""Which pictures go to the writer, and whose caption is kept."""

import math
from dataclasses import dataclass

from unicap.model.contract.arrays import Floats
from unicap.model.contract.draft import Draft
from unicap.model.contract.errors import FieldProblem, OptionError, WriterError, WriterRejectedError
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.contract.reply import Tag, TextLine, WriterOutcome
from unicap.model.writers.remote.languages import language_name
from unicap.model.writers.remote.prompt import Brief
from unicap.model.writers.remote.writer import Consultation, Glossary, write
from unicap.model.writers.voice import Voice

# Set on 60 of SmolVLM2-500M's captions of everyday pictures (model-labelled), by the scorer that ships.
_LEAST_SCORE = 0.65  # Below it, under half could be published, so none displaces a fast caption.
# Each is a logistic curve: the score of an even chance, and the slope. The second was fitted at 0.66, and
# then raised until three in four of those that need no review could be published.
_TRUE, _USABLE = (0.59, 7.0), (0.69, 8.2)


@dataclass(frozen=True)
class Opinion:
    """What came of asking the writer."""

    outcome: WriterOutcome | None = None  # None if it was not asked.
    draft: Draft | None = None  # Its caption, if that is to be the reply's.
    tags: tuple[Tag, ...] | None = None  # In another language.
    lines: tuple[TextLine, ...] | None = None  # Read for its sake.


def check_wishes(options: Options, has_writer: bool) -> None:
    """Refuses what only a writer could honour, if none may."""
    wishes = {
        "language": not options.is_english,
        "instructions": options.instructions,
        "writer": options.writer == "always" or (options.writer == "doubtful" and not has_writer),
    }
    if not (name := next((name for name, is_given in wishes.items() if is_given), None)):
        return
    if not has_writer:
        detail = "This needs a writer, and none is set. Start unicap with --writer-url and --writer-model."
    elif options.writer == "never":
        detail = "Only the writer can do this. Leave it out, or leave out writer=never."
    elif options.region:
        detail = "The writer does not describe regions. Leave out this or `region`."
    else:
        language_name(options.language)
        return
    raise OptionError(f"{name}: {detail}", FieldProblem(name, detail))


class SecondWriter:
    def __init__(self, voice: Voice) -> None:
        self._voice, self._glossary = voice, Glossary()

    def takes(self, options: Options, is_doubtful: bool) -> bool:
        """Unasked, it leaves the other styles alone: it knows no more of them than their names."""
        if options.needs_writer or options.writer == "always":
            return True
        is_free = options.writer != "never" and not options.region and not self._style(options)
        return is_free and (is_doubtful or options.detailed)

    async def opinion(
        self,
        fast: str,
        vector: Floats,
        facts: Facts | None,
        lines: tuple[TextLine, ...] | None,
        options: Options,
        consultation: Consultation,
    ) -> Opinion:
        """`lines` is None for a picture that has not been read. It raises only if `fast` will not do."""
        tags = None
        try:
            async with consultation.turn():
                if lines is None and options.read_text != "never":
                    lines = await consultation.read()
                text = await write(Brief.of(options, self._style(options), facts, lines or ()), consultation)
                if facts and not options.is_english:
                    tags = await self._glossary.translated(facts.tags, options.language, consultation)
        except WriterError as error:
            if options.needs_writer:
                raise
            return Opinion("rejected" if isinstance(error, WriterRejectedError) else "failed", lines=lines)
        competes = not (options.needs_writer or options.writer == "always" or options.detailed)
        scores = await consultation.score(vector, [text, fast] if competes else [text])
        if scores is None:
            return Opinion("kept", Draft(text, confidence=0), tags, lines)
        if competes and scores[0] < max(scores[1], _LEAST_SCORE):
            return Opinion("outscored", lines=lines)
        true, usable = (1 / (1 + math.exp(slope * (even - scores[0]))) for even, slope in (_TRUE, _USABLE))
        return Opinion("kept", Draft(text, true, reliability=true, usable=usable), tags, lines)

    def _style(self, options: Options) -> str:
        return "" if (style := self._voice.style(options)) == self._voice.styles[0] else style
