"""One picture's way to its reply: perceive, write, assemble.

The service, its commands and evaluation share it. Nothing here needs PyTorch. The slow steps are
handed in, so each caller decides where they run.
"""

from collections.abc import Awaitable, Callable, Iterable

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.draft import Draft
from unicap.model.contract.errors import OptionError
from unicap.model.contract.facts import SCENE_KINDS, Facts
from unicap.model.contract.options import CHOSEN_AMONG, Options
from unicap.model.contract.reply import Alternative, CaptionReply, TextLine
from unicap.model.contract.sight import Sight
from unicap.model.perception.perceiver import Perceiver
from unicap.model.perception.text.frames import frame_of
from unicap.model.perception.text.private import without_secrets
from unicap.model.writers.choice import write
from unicap.model.writers.detailed import describe_in_detail
from unicap.model.writers.judge import Judge
from unicap.model.writers.remote.choice import Opinion, SecondWriter, check_wishes
from unicap.model.writers.remote.writer import Consultation
from unicap.model.writers.second_look import revised
from unicap.model.writers.thresholds import USABLE
from unicap.model.writers.voice import Voice
from unicap.model.writers.wishes import framed, split_frame

Lines = tuple[TextLine, ...]
See = Callable[[Pixels, Options], Awaitable[Sight]]  # Through `Inference.see`, in whatever batch.
# The picture's text. Told that the caption can do without it, a busy reader may give None.
Read = Callable[[bool], Awaitable[Lines | None]]
Rate = Callable[[str], Awaitable[float | None]]  # A caption's score by the large encoder, if it has time.


class Pipeline:
    def __init__(self, voice: Voice) -> None:
        self._voice, self._perceiver, self._judge = voice, Perceiver(), Judge.shipped()
        self._second = SecondWriter(voice)

    async def caption(
        self,
        pixels: Pixels,
        asked: Options,
        see: See,
        read: Read,
        consultation: Consultation | None = None,
        rate: Rate | None = None,
    ) -> CaptionReply:
        check_wishes(asked, has_writer=consultation is not None)
        options = asked.for_fast_caption
        frame, options = split_frame(options) if self._voice.composes(options) else ("", options)
        mode, lines = "never" if options.region else options.read_text, None
        if mode != "never" and self._voice.way(options).copies_print:
            lines = await read(mode == "auto")
            sight = await self._see_with_print(pixels, options, see, lines or ())
        else:
            sight = await see(pixels, options)
            need = self._perceiver.need_of_text(sight) if mode == "auto" else None
            if need or mode == "always":
                lines = await read(need == "helps")
        facts = self._perceiver.facts(sight, lines, pixels, options.detailed) if sight.evidence else None
        if facts and not sight.decoding.beams and facts.view.kind in (*SCENE_KINDS, "other"):
            # It looked like a graphic, and the decoder passed it over.
            sight = await see(
                pixels,
                options.model_copy(update={"beam_size": CHOSEN_AMONG, "n": max(options.n, CHOSEN_AMONG)}),
            )
            facts = self._perceiver.facts(sight, lines, pixels, options.detailed)
        beams = sight.decoding.beams
        if facts and self._voice.composes(options):
            beams = self._perceiver.lookalikes.beams(beams, options)
        drafts = write(facts, beams, options, self._voice, self._judge)
        ranked, opinion = _distinct(drafts, options.n), Opinion()
        if (
            rate
            and facts
            and facts.view.kind == "photo"
            and (score := await rate(ranked[0].text)) is not None
        ):
            ranked[0] = revised(ranked[0], score)
        if consultation and sight.vector is not None and self._second.takes(asked, _is_doubtful(ranked[0])):
            fast = framed(frame, ranked[0].text, options)
            opinion = await self._second.opinion(fast, sight.vector, facts, lines, asked, consultation)
        return self._assemble(
            ranked, opinion, facts, sight, lines or opinion.lines or (), frame, options, asked
        )

    async def _see_with_print(self, pixels: Pixels, options: Options, see: See, lines: Lines) -> Sight:
        """A style that copies print gives the decoder the picture's text as its keywords."""
        printed = options.keyword or self._voice.way(options).printed(without_secrets(lines))
        try:
            return await see(pixels, options.model_copy(update={"keyword": printed}))
        except OptionError:  # The picture's text must not make a sound request fail.
            return await see(pixels, options)

    def _assemble(
        self,
        drafts: list[Draft],
        opinion: Opinion,
        facts: Facts | None,
        sight: Sight,
        lines: Lines,
        frame: str,
        options: Options,
        asked: Options,
    ) -> CaptionReply:
        best, *others = drafts
        caption, details = (
            describe_in_detail(best, facts, options) if facts and facts.colours else (best.text, None)
        )
        spelt = _spelt(sight, facts) if frame else []
        caption, tags = framed(frame, caption, options, spelt), facts.tags if facts else ()
        if opinion.draft:  # The fast captions become its alternatives, if they answer the same request.
            best, others = opinion.draft, [] if asked.needs_writer else drafts[: options.n - 1]
            caption, details = best.text, None
        return CaptionReply(
            caption=caption,
            style=sight.decoding.style,
            confidence=best.confidence,
            keywords=sight.decoding.keywords,
            alternatives=tuple(
                Alternative(framed(frame, one.text, options, spelt), one.confidence) for one in others
            ),
            model=sight.decoding.model,
            regions=sight.decoding.regions,
            kind=facts.view.kind if facts else None,
            text=tuple(
                TextLine(one.text, frame_of(lines).in_picture(one.box), one.confidence) for one in lines
            ),
            tags=tags if opinion.tags is None else opinion.tags,
            reliability=best.reliability,
            review=_is_doubtful(best) or opinion.outcome == "failed",
            written_by="writer" if opinion.draft else "fast",
            writer_outcome=opinion.outcome,
            language=asked.language if opinion.draft else "en",
            details=details,
            vector_bytes=None if sight.vector is None else sight.vector.tobytes(),
        )


def _spelt(sight: Sight, facts: Facts | None) -> list[str]:
    """All that a caption may begin with whose capital is its own."""
    spelt = [one.word for one in sight.decoding.keywords]
    if facts:
        spelt += [one.phrase for one in (*facts.guesses.nearest, *facts.guesses.named)]
        spelt += [facts.name.name.name] if facts.name else []
    return spelt


def _is_doubtful(draft: Draft) -> bool:
    return draft.usable is None or draft.usable < USABLE


def _distinct(drafts: Iterable[Draft], count: int) -> list[Draft]:
    """Two beams may be trimmed to the same words. No more drafts are written than are wanted."""
    found: dict[str, Draft] = {}
    for draft in drafts:
        found.setdefault(draft.text, draft)
        if len(found) == count:
            break
    return list(found.values())
