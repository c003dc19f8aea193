"""From what the networks saw and the reader read to the picture's `Facts`. No tensor is needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from unicap.model.contract.arrays import Pixels
from unicap.model.contract.facts import SCENE_KINDS, Facts, Scene, View
from unicap.model.contract.guesses import Guesses
from unicap.model.contract.reply import TextLine
from unicap.model.contract.sight import Evidence, Sight
from unicap.model.contract.things import Seen
from unicap.model.perception import thresholds
from unicap.model.perception.colours import count_colours, ground_colour, sky_colour
from unicap.model.perception.context import with_context
from unicap.model.perception.kinds import Questions
from unicap.model.perception.lookalikes import Lookalikes
from unicap.model.perception.names import recognise, recognise_maker
from unicap.model.perception.stored import (
    RECOGNITION,
    read_groups,
    read_lineages,
    read_prompts,
    read_things,
    read_traits,
)
from unicap.model.perception.subjects import Subjects
from unicap.model.perception.tags import Tagger
from unicap.model.perception.text.gate import gate_signs, is_worth_reading
from unicap.model.perception.text.private import without_secrets
from unicap.model.perception.topics import Topics
from unicap.model.perception.traits import with_traits
from unicap.model.text.context import told_stems
from unicap.model.text.noun_phrases import stems

_SKIES = {"under a blue sky": "blue", "under a cloudy sky": "pale"}


class Perceiver:
    def __init__(self) -> None:
        self._questions = Questions(read_prompts(RECOGNITION / "questions.toml"))
        self._tagger, self._things = Tagger(read_lineages(RECOGNITION)), read_things(RECOGNITION)
        self._topics = Topics.shipped()
        self._subjects = Subjects(read_groups(RECOGNITION / "subjects.txt"))
        self._traits = list(read_traits(RECOGNITION / "traits.toml"))
        self.lookalikes = Lookalikes(read_groups(RECOGNITION / "lookalikes.txt"))

    def need_of_text(self, sight: Sight) -> Literal["needed", "helps"] | None:
        """A graphic's caption is its text. A photo of a sign or a package has a true one without."""
        if sight.evidence is None or sight.vector is None:
            return None
        view = self._questions.view(sight.evidence.cosines, sight.vector)
        if view.kind == "photo":
            return "helps" if is_worth_reading(self.gate_signs(view, sight.evidence)) else None
        if view.is_blank and view.chance > thresholds.SURELY_BLANK:
            return None
        return "helps" if view.kind in SCENE_KINDS else "needed"

    def gate_signs(self, view: View, evidence: Evidence) -> dict[str, float]:
        return gate_signs(view, self._questions.bearing(evidence.cosines), self._seen(evidence), evidence)

    def facts(self, sight: Sight, read: Sequence[TextLine] | None, pixels: Pixels, detailed: bool) -> Facts:
        """`read` is None for a picture that was not read. The sight must have its evidence."""
        evidence = sight.evidence
        assert evidence is not None
        assert sight.vector is not None
        view, seen = self._questions.view(evidence.cosines, sight.vector, read), self._seen(evidence)
        lines = without_secrets(read or ())
        if view.kind == "illustration" and read and len(lines) < len(read) / 2:
            # The encoder reads a little, and would take a note of secret words for a picture of one of them.
            view = View("document", view.chance, "a document")
        said = " ".join(one.caption for one in sight.decoding.beams)
        name = recognise(evidence.names, view, lines, said)
        if name:
            name = replace(name, bearers=self._questions.ranked("bearer", evidence.cosines))
        return Facts(
            view,
            seen,
            tuple(sight.keywords),
            self._tagger.subject(sight.keywords),
            name or (recognise_maker(*evidence.makers) if view.kind == "photo" else None),
            self._tagger.tags(
                self.lookalikes.keywords(sight.keywords, told_stems(sight.context)), seen, view
            ),
            lines,
            self.scene(evidence, seen, pixels) if name or detailed else Scene(),
            ground_colour(pixels) if "background" in said else "",
            count_colours(pixels, seen) if detailed else None,
            graphic=self._topics.graphic(view, sight.vector, lines, pixels),
            guesses=self._guesses(sight, evidence, lines, pixels) if view.kind in SCENE_KINDS else Guesses(),
        )

    def _guesses(
        self, sight: Sight, evidence: Evidence, lines: Sequence[TextLine], pixels: Pixels
    ) -> Guesses:
        subject = self._tagger.subject(sight.keywords)
        keyword = (self._subjects.of_keyword(subject, sight.keywords[0].score),) if subject else ()
        guesses = Guesses(self._subjects.nearest(evidence.subjects), keyword)
        if sight.context:
            guesses = with_context(guesses, sight.context, sight.phrases, self._subjects, evidence.subjects)
        told = guesses.told.union(*(stems(line.text) for line in lines))
        nearest, named = (self.lookalikes.guesses(some, told) for some in (guesses.nearest, guesses.named))
        guesses = replace(guesses, nearest=nearest, named=named)
        return with_traits(guesses, self._traits, evidence.traits, pixels)

    def scene(self, evidence: Evidence, seen: Seen, pixels: Pixels) -> Scene:
        """To the encoder any sunny day has a blue sky and any gray one is foggy, so those need more."""
        light = self._questions.answer("light", evidence.cosines, thresholds.LEAST_LIGHT)
        unseen_sky = light in _SKIES and _SKIES[light] != sky_colour(pixels)
        unseen_fog = light == "in fog" and seen.word_chance("foggy") < thresholds.LEAST_FOGGY
        return Scene(
            "" if unseen_sky or unseen_fog else light,
            self._questions.answer("framing", evidence.cosines, thresholds.LEAST_FRAMING),
            self._questions.answer("setting", evidence.cosines, thresholds.LEAST_SETTING),
        )

    def _seen(self, evidence: Evidence) -> Seen:
        return Seen(self._things, evidence.chances, evidence.places)
