"""The light or the weather that a photo was taken in."""

from model.recognition.questions import Questions
from model.recognition.recognizer import Findings

_LEAST_LIGHT = 0.6
_LEAST_FOGGY = 0.008  # Few captions speak of fog even where it is thick.
_SKIES = {"under a blue sky": "blue", "under a cloudy sky": "pale"}


def light_phrase(findings: Findings, questions: Questions, sky: str) -> str:
    """Such as "at night", or nothing. `sky` is from `sky_colour`.

    To the encoder any sunny building is under a blue sky and any gray day is foggy, so those need more.
    """
    words = questions.answer("light", findings.cosines, _LEAST_LIGHT)
    if words == "in fog":
        seen = findings.seen  # A head that was trained on other photos may lack so rare a word.
        return words if "foggy" in seen.things.word_rows and seen.word_chance("foggy") >= _LEAST_FOGGY else ""
    return words if _SKIES.get(words, sky) == sky else ""
