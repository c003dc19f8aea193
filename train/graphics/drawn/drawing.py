"""What a browser is given to draw."""

from dataclasses import dataclass

from unicap.model.perception.text.layout import Role, Setting


@dataclass(frozen=True)
class Drawing:
    setting: Setting
    roles: dict[str, Role]  # By CSS selector. The first that fits a text wins.
    html: str = ""
    script: str = ""  # It draws into the element `stage`.
    window: tuple[int, int] | None = None  # Without one, the picture is cut close to its text.
