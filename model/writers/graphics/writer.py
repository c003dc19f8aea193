"""Captions for pictures that are not photos: their form, and what their own words say that they are about."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts, View
from unicap.model.contract.graphic import Graphic
from unicap.model.contract.options import Options
from unicap.model.text.english import indefinite
from unicap.model.text.gender import in_neutral_words
from unicap.model.writers.graphics.charts import chart
from unicap.model.writers.graphics.clauses import Clause, said, shown
from unicap.model.writers.graphics.context import supported_phrase
from unicap.model.writers.graphics.diagrams import diagram
from unicap.model.writers.graphics.drawings import drawing
from unicap.model.writers.graphics.page import Page, is_short
from unicap.model.writers.graphics.screens import screen, screen_form
from unicap.model.writers.graphics.worth import fitted_worth, signs_of
from unicap.model.writers.thresholds import GRAPHIC_ERROR_COST
from unicap.model.writers.wishes import with_dictated

_SURE_TOPIC, _SURE_FORM = 0.7, 0.85
_ASKED_FOR = ("context", "finding")  # A sentence that has one wins.


def graphic_ways(facts: Facts, subject: Draft | None, options: Options) -> Iterator[Draft]:
    """Ways to say it, the fullest first. `subject` is what the decoder makes of an illustration."""
    if options.neutral:
        topics = tuple(replace(one, words=in_neutral_words(one.words)) for one in facts.graphic.topics)
        facts = replace(facts, graphic=replace(facts.graphic, topics=topics))
    if named := _named(facts):
        yield replace(named, text=with_dictated(named.text, options))
    for clauses in _sentences(facts, subject, options.context or ""):
        decoded = next((one.text.removeprefix(" of ") for one in clauses if one.name == "decoded"), "")
        reliability, usable = fitted_worth().chances(signs_of(clauses, facts, subject))
        yield Draft(
            with_dictated(said(clauses), options),
            subject.confidence if subject and decoded else 1,
            decoded,
            tuple(shown(block) for one in clauses for block in one.blocks),
            reliability=reliability,
            usable=usable,
        )


def variants(facts: Facts, subject: Draft | None, context: str) -> list[list[Clause]]:
    """Brief and full, and with and without whatever is doubtful of its form and its topics."""
    page, view, topics = Page.of(facts, context), facts.view, facts.graphic.topics
    sure = tuple(one for one in topics if one.chance >= _SURE_TOPIC and (one.is_printed or not facts.lines))
    forms = [view.form, *[_general_form(view)] * (view.chance < _SURE_FORM)]
    found: dict[str, list[Clause]] = {}
    for form, kept, is_full in itertools.product(
        dict.fromkeys(forms), dict.fromkeys([topics, sure]), (False, True)
    ):
        known = replace(facts, view=replace(view, form=form), graphic=replace(facts.graphic, topics=kept))
        clauses = _told(replace(page, facts=known, is_full=is_full), subject, context)
        if (language := facts.graphic.topic("language")) and language.chance >= _SURE_TOPIC:
            opening = re.sub(r"^an? (?=\w)", f"{indefinite(language.words)}-language ", clauses[0].text)
            clauses[0] = replace(clauses[0], text=opening)
        found.setdefault(said(clauses), clauses)
    return list(found.values())


def _sentences(facts: Facts, subject: Draft | None, context: str) -> Iterator[list[Clause]]:
    """The best loses its last clause in turn. The more general forms are for a caller who avoids a word."""

    def merit(clauses: list[Clause]) -> float:
        reliability, usable = fitted_worth().chances(signs_of(clauses, facts, subject))
        return (
            usable - GRAPHIC_ERROR_COST * (1 - reliability) + sum(one.name in _ASKED_FOR for one in clauses)
        )

    best = max(variants(facts, subject, context), key=merit)
    yield from (best[:count] for count in range(len(best), 0, -1))
    for form in (_general_form(facts.view), "a graphic"):
        if facts.view.kind == "chart":
            yield [Clause("form", form), *best[1:]]
        bare = replace(facts, view=replace(facts.view, form=form), graphic=Graphic())
        clauses = _told(Page.of(bare, context), subject, context)
        yield from (clauses[:count] for count in range(len(clauses), 0, -1))


def _general_form(view: View) -> str:
    return view.form if view.kind == "other" else indefinite(view.kind)


def _told(page: Page, subject: Draft | None, context: str) -> list[Clause]:
    clauses = _clauses(page, subject)
    titles = [block for one in clauses if one.name == "title" for block in one.blocks]
    if is_short(titles) and (phrase := supported_phrase(context, page.facts.lines, said(clauses))):
        clauses.append(Clause("context", f', about "{phrase}"'))
    return clauses


def _clauses(page: Page, subject: Draft | None) -> list[Clause]:
    kind, opening = page.facts.view.kind, [Clause("form", page.form)]
    if kind in ("illustration", "logo"):
        return drawing(page, subject)
    if kind == "chart":
        return opening + chart(page)
    if kind == "diagram":
        topic = page.facts.graphic.topic("diagram")
        says_twice = topic and (page.form.split()[1] in topic.words or "nodes" in topic.words)
        return [Clause("form", "a diagram") if says_twice else opening[0], *diagram(page)]
    if page.form.startswith("a screenshot"):
        opening = screen_form(page)
    return opening + screen(page, opening)


def _named(facts: Facts) -> Draft | None:
    if facts.name is None:
        return None
    name = facts.name.name
    if facts.view.kind == "logo":
        return Draft(f"the {name.name} logo", named=name)
    if name.group == "artwork":
        return Draft(f"{name.phrase}, {indefinite(name.kind)}", named=name)
    return Draft(f"{facts.view.form} of {name.phrase}", named=name) if name.group == "landmark" else None
