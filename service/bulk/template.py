"""Literal text around a caption, such as a training set's trigger word."""

from dataclasses import dataclass, replace
from string import Formatter

from unicap.model.contract.errors import UnicapError
from unicap.model.contract.reply import CaptionReply
from unicap.model.text.escaping import as_line

_ADVICE = 'Write it as "ohwx, {caption}, {tags}", with {{ and }} for literal braces.'


@dataclass(frozen=True)
class Template:
    text: str

    def __post_init__(self) -> None:
        try:
            fields = {tuple(field) for _, *field in Formatter().parse(self.text) if field[0] is not None}
        except ValueError as error:
            raise UnicapError(f"--template has a brace with no partner. {_ADVICE}") from error
        if not fields or not fields <= {("caption", "", None), ("tags", "", None)}:
            raise UnicapError(f"--template takes {{caption}}, {{tags}} or both, and no other. {_ADVICE}")
        if as_line(self.text) != self.text:
            raise UnicapError("--template must be one line of text, with no control characters.")

    def apply(self, reply: CaptionReply) -> CaptionReply:
        tags = ", ".join(tag.word for tag in reply.tags)
        # With no tags, their comma goes too.
        text = self.text if tags else self.text.replace(", {tags}", "", 1).replace("{tags}, ", "", 1)

        def filled(caption: str) -> str:
            return text.format(caption=caption, tags=tags)

        alternatives = tuple(replace(one, caption=filled(one.caption)) for one in reply.alternatives)
        return reply.model_copy(update={"caption": filled(reply.caption), "alternatives": alternatives})
