"""Captions for pictures that are not photos: their form, and what their own words say that they are about."""

import re
from collections.abc import Iterator
from dataclasses import replace

from unicap.model.contract.draft import Draft
from unicap.model.contract.facts import Facts
from unicap.model.contract.options import Options
from unicap.model.text.english import indefinite
from unicap.model.writers.graphics.charts import chart
from unicap.model.writers.graphics.clauses import Clause, said, shown
from unicap.model.writers.graphics.context import supported_phrase
from unicap.model.writers.graphics.diagrams import diagram
from unicap.model.writers.graphics.drawings import drawing
from unicap.model.writers.graphics.page import Page, is_short
from unicap.model.writers.graphics.screens import screen, screen_form
from unicap.model.writers.graphics.worth import fitted_worth, signs_of
from unicap.model.writers.wishes import with_dictated


def graphic_ways(facts: Facts, subject: Draft | None, options: Options) -> Iterator[Draft]:
    """Ways to say it, the fullest first. `subject` is what the decoder makes of an illustration."""
    if named := _named(facts):
        yield replace(named, text=with_dictated(named.text, options))
    for clauses in _sentences(facts, subject, options.context or ""):
        decoded = next((one.text.removeprefix(" of ") for one in clauses if one.name == "decoded"), "")
        reliability, usable = fitted_worth().chances(signs_of(clauses, facts.view, subject))
        yield Draft(
            with_dictated(said(clauses), options),
            subject.confidence if subject and decoded else 1,
            decoded,
            tuple(shown(block) for one in clauses for block in one.blocks),
            reliability=reliability,
            usable=usable,
        )


def _sentences(facts: Facts, subject: Draft | None, context: str) -> Iterator[list[Clause]]:
    """Each loses its last clause in turn. The more general forms are for a caller who avoids a word."""
    page, view = Page.of(facts, context), facts.view
    for form in dict.fromkeys(
        [view.form, view.form if view.kind == "other" else indefinite(view.kind), "a graphic"]
    ):
        clauses = _clauses(page, form, subject)
        titles = [block for one in clauses if one.name == "title" for block in one.blocks]
        if is_short(titles) and (phrase := supported_phrase(context, facts.lines, said(clauses))):
            clauses.append(Clause("context", f', about "{phrase}"'))
        if form == view.form and (language := facts.graphic.topic("language")):
            opening = re.sub(r"^an? (?=\w)", f"{indefinite(language.words)}-language ", clauses[0].text)
            clauses[0] = replace(clauses[0], text=opening)
        yield from (clauses[:count] for count in range(len(clauses), 0, -1))


def _clauses(page: Page, form: str, subject: Draft | None) -> list[Clause]:
    kind, opening = page.facts.view.kind, [Clause("form", form)]
    if kind in ("illustration", "logo"):
        return drawing(page, form, subject)
    if kind in ("chart", "diagram"):
        return opening + (chart(page) if kind == "chart" else diagram(page))
    if kind == "screenshot" and form == page.form:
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
