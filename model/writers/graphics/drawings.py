"""An illustration, a meme or a logo: who or what it shows, and its words."""

import itertools
import re

from unicap.model.contract.draft import Draft
from unicap.model.writers.graphics.clauses import Clause, about, quoting
from unicap.model.writers.graphics.page import LIKELY, Page, in_reading_order
from unicap.model.writers.phrases import join_phrases, split_phrases

_SPOKEN = ("a meme", "a comic")  # All of their text matters, not only a title.
_ONLY_TEXT = ("a poster", "a banner", "a video game cover", "an abstract pattern", "a logo")
_PERSON = re.compile(
    r"(?:an?|two|three|a group of) (?:young )?(?:man|woman|person|boy|girl|people|men|women)\b"
)
_VERB = re.compile(r" [a-z]+s (?:the|an?) .*")  # "A player dribbles the ball" is no noun phrase.
_MOST_TEXTS, _KEYWORDS = 2, 4


def drawing(page: Page, form: str, subject: Draft | None) -> list[Clause]:
    """`subject` is what the decoder makes of it."""
    graphic = page.facts.graphic
    meme, activity = graphic.topic("meme") if page.form == "a meme" else None, graphic.topic("activity")
    clauses, shown = [Clause("form", form)], _supported(subject.text, page) if subject else ""
    if page.form in _ONLY_TEXT:
        pass
    elif meme or graphic.topic("character"):
        clauses += about(meme, " of") or about(graphic.topic("character"), " of") + about(activity, "")
    elif subject and activity and (person := _PERSON.match(subject.text)):
        clauses += [Clause("person", f" of {person[0]}"), *about(activity, "")]
    elif form.split()[-1] in shown.split():  # Not "a cartoon of a cartoon character".
        clauses = [Clause("decoded", shown)]
    elif shown:
        clauses.append(Clause("decoded", f" of {shown}"))
    if page.form in _SPOKEN:
        return clauses + _speech(page, ", with the text" if clauses[1:] else " with the text")
    main = sorted(
        page.texts("title", "heading", "body", least=0 if page.form == "a logo" else LIKELY),
        key=lambda one: -one.chances["title"] * len(one.text) ** 0.5,
    )[:1]
    second = page.texts("title", "heading", besides=quoting("title", "", *main))[:1]
    if page.form in _ONLY_TEXT and page.form != "a logo":
        main = in_reading_order(main + second)
    return clauses + quoting(
        "title", " that reads" if page.form in ("a logo", "a banner") else " with the text", *main
    )


def _supported(subject: str, page: Page) -> str:
    """The decoder has learnt from photos, so each of its phrases needs a keyword or a person in it."""
    near = {
        word.removesuffix("s") for one in page.facts.keywords[:_KEYWORDS] for word in one.word.lower().split()
    }

    def is_supported(phrase: str) -> bool:
        words = {word.removesuffix("s") for word in phrase.lower().split()}
        return bool("background" not in words and (words & near or _PERSON.search(phrase)))

    return join_phrases(list(itertools.takewhile(is_supported, split_phrases(_VERB.sub("", subject)))))


def _speech(page: Page, opening: str) -> list[Clause]:
    """Its larger texts from the start, each a clause, so that the last are dropped if there is no room."""
    found = page.texts("title", least=0)
    large = [one for one in found if 2 * one.line.size > max(other.line.size for other in found)]
    first = in_reading_order(large)[:_MOST_TEXTS]
    return [
        clause for at, one in enumerate(first) for clause in quoting("speech", " and" if at else opening, one)
    ]
