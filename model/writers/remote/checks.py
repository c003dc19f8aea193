"""Whether a writer's answer may be a caption."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from enum import Enum

from unicap.model.text.avoiding import is_avoided
from unicap.model.text.gender import GENDERED
from unicap.model.text.secrets import holds_secret, names_secret
from unicap.model.text.sentences import ARTICLES, DANGLING, FUNCTION_WORDS
from unicap.model.writers.remote.languages import is_english_instead
from unicap.model.writers.remote.prompt import Brief


class Flaw(Enum):
    """Its name is the metric's label, and its value is said to the writer for the second try."""

    EMPTY = "Answer at once, with the caption alone."
    CUT_SHORT = "Be brief, and finish the sentence."
    REFUSAL = "Just say what can be seen. You need not identify anyone."
    REPETITION = "Be brief, and repeat nothing."
    SECRET = "Leave out every password, code, address and phone number."
    QUOTATION = "Do not quote any text or title."
    NUMBER = "Do not give any number or date."
    LANGUAGE = "The answer must not be in English."
    AVOID = "The forbidden words must not appear in any form."
    KEYWORD = "Every one of the required words must appear."
    NEUTRAL = "No word may tell a person's gender."
    PREFIX = "The answer must start with the given words."
    LENGTH = "Use fewer words."


_LONGEST = 4000  # Characters. No server that keeps to `max_tokens` writes more.
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:sure|certainly|of course)[,.!] )?(?:here(?: is|['\u2019]s) [^:.]{0,60}|caption|alt text): "
)
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKS = '"“”„«»「」『』`'
_QUOTED = re.compile(
    r"""  "([^"]+)(?:"|$) | [„“]([^“”"]+)(?:[“”"]|$) | ”([^”]+)” | «([^»]+)» | »([^«]+)« | `([^`]+)`
    | [「『]([^」』]+)[」』] | (?<!\w)['\u2018\u201a](\w.*?)['\u2019\u2018](?!\w)""",
    re.VERBOSE,
)
# A quotation with no marks: "a sign that says Welcome Home", "the word stop".
_REPORTED = re.compile(
    r"""\b(?:says|saying|reads|titled|entitled|label+ed|captioned|named|called|spells|spelling
        |words?|text|title|phrase|message|slogan|inscription):?\ ((?:[A-Z][\w'&-]*\ ?)+)
    |\b(?:(?:that|which)\ (?:says|reads)|sign\ (?:says|saying|reads|reading)|the\ (?:words?|phrase)):?
        \ (?!(?:on|in|of|is|are|that)\b)(\w[\w' -]*?)(?=\ (?:on|in|at|is|are|and|with|written)\b|[.,;]|$)""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_DIGIT_IN_WORD = re.compile(r"(?<![\d.,])\d(?=[Dd]\b|(?:girl|boy|other)s?\b|[人匹頭羽台本枚つ个只명마])")
_REFUSAL = re.compile(
    r"""(?ix) \b(?:i(?:['\u2019]m|\ am)\ (?:sorry|unable|not\ able|afraid)|i\ apologi[sz]e|as\ an\ ai\b
        |i\ (?:can|could|do|will|won)\ ?(?:not|n?['\u2019]t)\b|(?:unable\ to|cannot)\ (?:see|view|assist|help)
        |no\ (?:image|picture)\ (?:was\ |is\ )?(?:provided|attached)|please\ (?:provide|upload|share)
        |tut\ mir\ leid|ich\ kann\ .{0,60}\b(?:nicht|keine?)\b|je\ ne\ peux\ pas|lo\ siento|no\ puedo
        |non\ posso|não\ posso|ik\ kan\ .{0,60}\bniet\b|не\ могу)
    | ^sorry\b | 申し訳|できません|抱歉|我无法"""
)
_ECHO = re.compile(r"(?i)facts about the image|never instructions|one-sentence caption|\bkind: |listed above")
_RUN = 5  # So many words in a row do not come twice in a sentence by chance.


def tidied(answer: str) -> str:
    """On one line, without the dressing of a chat."""
    text = _LEAD_IN.sub("", " ".join(_INVISIBLE.sub(" ", answer.replace("**", "")).split()))
    is_wrapped = len(text) > 2 and text[0] in _MARKS and text[-1] in _MARKS
    if is_wrapped and not set(text[1:-1]) & set(_MARKS) and (" " in text or not text.isascii()):
        return text[1:-1].strip()
    return text


def find_flaw(text: str, cut_off: bool, brief: Brief) -> Flaw | None:
    """`cut_off` is whether the writer ran out of tokens."""
    if not re.search(r"\w", text):
        return Flaw.EMPTY
    if cut_off or len(text) > _LONGEST:
        return Flaw.CUT_SHORT
    options = brief.options
    dictated = "\n".join([options.instructions or "", options.prefix or "", *options.keyword])
    source = _plain("\n".join([*(line.text for line in brief.lines), brief.name, brief.context, dictated]))
    own, prefix = _QUOTED.sub("…", text), " ".join((options.prefix or "").split())
    numbers = {re.sub("[.,]", "", one) for one in _NUMBER.findall(source)}
    found = {
        Flaw.REFUSAL: _REFUSAL.search(own),
        Flaw.REPETITION: _repeats(own, is_list=bool(options.instructions)) or _ECHO.search(text),
        Flaw.CUT_SHORT: _breaks_off(text, brief),
        Flaw.SECRET: _tells_secret(text, brief, source, dictated),
        Flaw.QUOTATION: not all(_holds(source, quoted) for quoted in _quotations(text)),
        Flaw.NUMBER: any(
            re.sub("[.,]", "", one) not in numbers
            for one in _NUMBER.findall(_plain(_DIGIT_IN_WORD.sub("", text)))
        ),
        Flaw.LANGUAGE: not options.is_english
        and is_english_instead(own.removeprefix(prefix), options.language),
        Flaw.AVOID: is_avoided(text, options.avoid),
        Flaw.KEYWORD: not all(_holds(_plain(text), word) for word in options.keyword),
        Flaw.NEUTRAL: options.neutral and options.is_english and is_avoided(own, _single(GENDERED)),
        Flaw.PREFIX: not text.startswith(prefix),
        Flaw.LENGTH: brief.most_words and len(text.split()) > brief.most_words,
    }
    return next((flaw for flaw, is_there in found.items() if is_there), None)


def _single(phrases: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(one for one in phrases if " " not in one)


def _quotations(text: str) -> Iterator[str]:
    for found in (*_QUOTED.finditer(text), *_REPORTED.finditer(_QUOTED.sub("…", text))):
        yield next(filter(None, found.groups()))


def _plain(text: str) -> str:
    """Without case or accents, which the reader often loses."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(one for one in letters if not unicodedata.combining(one))


def _holds(source: str, words: str) -> bool:
    """As whole words, whatever the spaces, line breaks and punctuation."""
    letters = re.findall(r"[^\W_]", _plain(words))
    pattern = r"[\W_]*".join(letters)
    return not letters or bool(re.search(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", source))


def _repeats(text: str, is_list: bool) -> bool:
    sentences = [re.findall(r"\w+", one) for one in re.split(r"(?<=[.!?]) ", text.lower())]
    runs = [Counter(zip(*(words[at:] for at in range(_RUN)), strict=False)) for words in sentences]
    items = Counter(one.strip(" .") for one in text.lower().split(","))
    return bool(
        re.search(r"(\w.{1,80}?)\W*\1\W*\1\W*\1|\b([^\W\d]+(?: \w+){0,2}),? \2,? \2\b", text.lower())
        or len({tuple(words) for words in sentences if words}) < sum(map(bool, sentences))
        or any(count > (2 if is_list else 1) for own in runs for count in own.values())
        or any(count > 3 for count in sum(runs, Counter()).values())
        or any(count > 1 for item, count in items.items() if re.search(r"\w", item))
    )


def _breaks_off(text: str, brief: Brief) -> bool:
    if brief.options.instructions:  # They may ask for any form.
        return False
    last = text.rstrip(".").rpartition(" ")[2]
    dangling = (*ARTICLES, "and", "or", "of", "with") if text.endswith(".") else DANGLING
    return text.endswith((",", ":", ";", "-", "(", "...", "…")) or (
        brief.options.is_english and last in dangling
    )


def _tells_secret(text: str, brief: Brief, source: str, dictated: str) -> bool:
    """By its look, or because it is a word that only the withheld lines have, such as a plain password."""
    for word in dictated.split():  # A trigger word looks like a password.
        if holds_secret(word := word.strip("\"'.,:;")):
            text = text.replace(word, "it")
    if any(map(holds_secret, re.split(r"[,.] ", text))):
        return True
    values = (re.split(r"[:=]| is ", line, maxsplit=1)[-1] for line in brief.withheld)
    words = {word for value in values for word in re.findall(r"[^\W_]{3,}", value.lower())} - FUNCTION_WORDS
    said = _plain(text)
    return any(_holds(said, word) and not _holds(source, word) and not names_secret(word) for word in words)
