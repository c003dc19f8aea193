"""What the commands of `unicap-train` share: flags, and taking a command's flags from a dataclass."""

from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

T = TypeVar("T")

STARTER = Path(__file__).parents[1] / "model" / "starter"  # model.bundle has it too, but imports torch.

Device = Annotated[str, Option(envvar="UNICAP_DEVICE", help="auto, cpu, cuda or cuda:N.")]
ClipDir = Annotated[Path | None, Option(envvar="UNICAP_CLIP_DIR", help="CLIP's files, if not the hub's.")]
Encoding = Annotated[str | None, Option(help="Of the caption files, such as cp1250.", show_default="UTF-8")]


def flags_from(settings: type[T]) -> Callable[[Callable[[T], None]], Callable[..., None]]:
    """Turns a function of one dataclass into a command that has a flag for each of its fields."""

    def decorate(run: Callable[[T], None]) -> Callable[..., None]:
        def command(**flags: Any) -> None:
            run(settings(**flags))

        command.__name__, command.__doc__ = run.__name__, run.__doc__
        return update_wrapper(command, settings, assigned=["__annotations__"], updated=[])

    return decorate
