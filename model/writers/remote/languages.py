"""BCP 47 tags: what to call a language in a prompt, and whether an answer ignored it."""

from functools import cache
from typing import Any

from unicap.model.contract.errors import FieldProblem, OptionError


def language_name(tag: str) -> str:
    """In English, such as "Portuguese (Brazil)"."""
    from babel import Locale

    english, (language, *rest) = Locale("en"), tag.split("-")
    if language not in english.languages:
        detail = f"No language has the tag {tag!r}. Give one such as de, pt-BR or zh-Hant."
        raise OptionError(f"language: {detail}", FieldProblem("language", detail))
    kinds = [name for part in rest if (name := english.scripts.get(part) or english.territories.get(part))]
    return str(english.languages[language]) + (f" ({', '.join(kinds)})" if kinds else "")


def is_english_instead(text: str, tag: str) -> bool:
    """Neighbouring languages cannot be told apart in one sentence, but either can be told from English."""
    ranked = [language for language, _ in _identifier().rank(text)]
    wanted = tag.partition("-")[0]
    return "en" in ranked[: ranked.index(wanted) if wanted in ranked else 1]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
