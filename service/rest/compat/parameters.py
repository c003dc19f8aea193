"""Between other APIs' model names, parameters and fields, and ours."""

from collections.abc import Mapping
from typing import Any

from unicap.model.contract.options import MAX_TOKENS, Options, parse_options
from unicap.model.contract.reply import CaptionReply
from unicap.service.core.errors import Fault, ServiceError
from unicap.service.core.service import CaptionService

_WORDING = "beam_size n prefix keyword avoid neutral read_text detailed context writer language".split()
_SAMPLING = ("temperature", "top_p", "seed")
_FINDINGS = {"kind", "text", "tags", "reliability", "review", "written_by", "details"}


def model_names(service: CaptionService) -> list[str]:
    """The bundle's name, which stands for its default style, and then every style."""
    return list(dict.fromkeys([service.info.name, *service.info.styles]))


def style_of(service: CaptionService, name: object) -> str:
    if name in service.info.styles:
        return str(name)
    if name in (service.info.name, None, ""):
        return service.info.default_style
    # The choices come first, because a long detail is cut short.
    detail = f"Choose one of these models: {', '.join(model_names(service))}. There is no model {name!r}."
    raise ServiceError(Fault.NOT_FOUND, detail)


def options_of(
    style: str, fields: Mapping[str, object], aliases: Mapping[str, str], chat: str = ""
) -> Options:
    """`aliases` maps that API's names to ours. Whatever does not apply is ignored.

    Clients send defaults that were chosen for a chat model. Their temperature would swap beam search for
    sampling, so it counts only beside `do_sample`; a length outside our range means "no limit". They also
    send a stock prompt, so the text of the `chat` is followed only with `writer=always`.
    """
    given = {aliases.get(name, name): value for name, value in fields.items() if value is not None}
    chosen = {"style": style} | {name: given.get(name) for name in _WORDING}
    if given.get("writer") == "always" and chat:
        chosen["instructions"] = f"{given.get('instructions', '')}\n{chat}"
    else:
        chosen["instructions"] = given.get("instructions")
    if str(given.get("do_sample")).lower() in ("true", "1"):
        chosen |= {name: given.get(name) for name in _SAMPLING} | {"temperature": given.get("temperature", 1)}
    if not _is_unlimited(given.get("max_tokens")):
        chosen["max_tokens"] = given.get("max_tokens")
    return parse_options(chosen)


def findings(reply: CaptionReply) -> dict[str, Any]:
    """What /caption says of a picture besides its caption. The other APIs have no names for these."""
    return reply.model_dump(mode="json", include=_FINDINGS)


def _is_unlimited(length: object) -> bool:
    try:
        return not 1 <= float(str(length)) <= MAX_TOKENS
    except ValueError:
        return False  # `parse_options` says what is wrong with it.
