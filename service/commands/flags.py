"""Command-line flags made from a pydantic model, so that no setting is declared twice."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, get_origin

import typer
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

Command = Callable[..., None]


def with_flags(
    argument: str, model: type[BaseModel], only: Iterable[str] | None = None, env: bool = True
) -> Callable[[Command], Command]:
    """Give a command a flag for each field. Its `argument` receives those that were set, as a dict."""
    names = list(model.model_fields if only is None else only)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            flags = {name: values.pop(name) for name in names}
            command(**values, **{argument: {name: v for name, v in flags.items() if v not in (None, [])}})

        signature = inspect.signature(command)
        own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values() if p.name != argument]
        added = [_parameter(name, model.model_fields[name], env) for name in names]
        wrapper.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return wrapper

    return decorate


def _parameter(name: str, field: FieldInfo, env: bool) -> inspect.Parameter:
    kind: Any = field.annotation
    if kind == SecretStr | None:
        kind = str
    elif get_origin(kind) is tuple:
        kind = list[str]
    flag = name.replace("_", "-")
    option = typer.Option(
        f"--{flag}/--no-{flag}" if field.default is True else f"--{flag}",
        help=field.description,
        envvar=f"UNICAP_{name.upper()}" if env else None,
        show_default=str(field.default) if field.default else False,
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
