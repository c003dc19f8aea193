"""A thinking model's answer without its thoughts, which servers leave in `content` unless set up for it."""

import re

_TAG = r"think(?:ing)?|thought|reasoning"
# Many chat templates open the thought in the prompt, so only its end is in the answer.
_END = re.compile(rf"(?i)</(?:{_TAG})>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>")
_START = re.compile(rf"(?i)<(?:{_TAG})>|\[THINK\]|◁think▷|<\|channel\|?>")
_WRAPPING = re.compile(r"</?answer>|<\|\w+\|>|<end_of_\w+>")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
# Such a thought has no mark at all when the tokens run out before its end.
_MUSING = re.compile(
    r"""(?ix) ^\W*(?:(?:okay|ok|alright|got\ it|so|hmm+|wait|first)[,.]\s|thinking\ process|thoughts?:)
    | (?:^|[.,:]\s+)(?:the\ user\ (?:wants|asks|asked|is\ asking|needs|has\ (?:asked|provided))
        |let(?:['\u2019]s|\ me)\ (?:think|see|analy[sz]e|look|describe|start|tackle|break|craft|draft|check)
        |(?:i|we)\ (?:need\ to|should|must)\ (?:write|describe|caption|produce|provide|mention|look|answer)
    )"""
)


def without_thoughts(content: str) -> str:
    """Empty if the model thought to the end."""
    answer = _START.split(_END.split(content)[-1])[0]
    answer = _WRAPPING.sub("", answer).strip()
    return "" if _MUSING.search(_QUOTED.sub("…", answer)) else answer
