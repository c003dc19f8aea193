"""Random windows, dialogs, phone screens, slides and signs, in HTML."""

from html import escape
from typing import get_args

from unicap.model.perception.text.layout import Role, Setting
from unicap.train.graphics.drawn.drawing import Drawing
from unicap.train.graphics.drawn.words import Words

_ROLES: dict[str, Role] = {f".{role}": role for role in get_args(Role)}


def _text(role: Role, text: str, style: str = "") -> str:
    return f'<div class="{role}" style="margin: .45em .6em; {style}">{escape(text)}</div>'


def _box(parts: list[str], style: str = "") -> str:
    return f'<div style="{style}">{"".join(parts)}</div>'


def _row(role: Role, texts: list[str], style: str = "") -> str:
    return _box([_text(role, text) for text in texts], f"display: flex; gap: .8em; {style}")


def _large(words: Words, least: float, most: float) -> str:
    return f"font-size: {words.uniform(least, most):.2f}em; font-weight: {words.choice([400, 700])};"


def _content(words: Words) -> list[str]:
    """A form, a table, a list or prose, some with a heading."""
    parts = [_text("heading", words.heading(), _large(words, 1, 1.3))] if words.often(0.35) else []
    fields, sort = words.some("field", 2, 6), words.choice(["form", "form", "table", "list", "prose"])
    if sort == "form":
        beside, colon = words.choice(["", "display: flex"]), words.choice(["", ":"])
        for field in fields:
            value = _text("other", words.one("category") if words.often(0.5) else "", "min-height: 1.2em")
            parts.append(_box([_text("item", field + colon, "width: 12em"), value], beside))
    elif sort == "table":
        cells = [_text("item", field, "font-weight: 700") for field in fields]
        for _ in range(words.randint(2, 7) * len(fields)):
            cells.append(_text("other", words.choice([words.one("category"), str(words.randint(0, 999))])))
        parts.append(_box(cells, f"display: grid; grid-template-columns: repeat({len(fields)}, auto)"))
    elif sort == "list":
        noted = words.often(0.4)
        for field in fields:
            parts += [_text("item", field), _text("body", words.sentence(), "font-size: .8em") * noted]
    else:
        parts.append(_text("body", words.prose()))
    return parts


def _drawing(
    words: Words, setting: Setting, parts: list[str], window: tuple[int, int], style: str = ""
) -> Drawing:
    font = f"font: {words.randint(13, 17)}px/{words.uniform(1.1, 1.5):.2f} {words.font()};"
    return Drawing(setting, _ROLES, _box(parts, font + style), window=window)


def screen(words: Words) -> Drawing:
    sort = words.choice(["window", "window", "dialog", "phone"])
    centred = "text-align: center;" * words.often(0.25)
    titled = words.often(0.35 if sort == "dialog" else 0.7)
    main = [_text("title", words.heading(), _large(words, 1, 2) + centred)] * titled
    main += [part for _ in range(words.randint(1, 3)) for part in _content(words)]
    main.append(
        _row("button", words.some("button", 0, 3), f"justify-content: {words.choice(['end', 'start'])}")
    )
    # A window's bar is its title only if it has no other.
    named = words.choice([words.heading(), f"{words.heading()} - {words.one('node')}"])
    bar = _text(
        "heading" if titled else "title", named, "font-size: .95em; margin: .2em 1.5em .8em;" + centred
    )
    if sort == "dialog":
        tabs = _row("tab", words.some("tab", 2, 5)) * words.often(0.3)
        main = [bar * words.often(0.3 if titled else 0.9), *main[:titled], tabs, *main[titled:]]
        return _drawing(words, "screen", main, (words.randint(380, 700), words.randint(220, 520)))
    if sort == "phone":
        clock = _row("other", [f"{words.randint(1, 12)}:{words.randint(10, 59)}", "87%"], "font-size: .8em")
        tabs = _row("tab", words.some("tab", 0, 4), "position: fixed; bottom: 0; font-size: .8em")
        return _drawing(words, "screen", [clock, *main, tabs], (360, 720))
    brand = _text("other", words.one("node"), _large(words, 1, 1.6)) * words.often(0.5)
    top = _box([brand, _row("tab", words.some("tab", 0, 8))], "display: flex; align-items: center; gap: 3em")
    side = _box([_text("tab", one) for one in words.some("topic", 4, 12)], "width: 12em") * words.often(0.5)
    page = _box([side, _box(main, f"flex: 1; padding: {words.randint(0, 4)}em")], "display: flex")
    address = _text("other", f"localhost:8080/{words.one('topic').lower()}", "margin-left: 7em")
    frame = words.choice(["", "", bar, _text("other", named, "margin-left: 5em") + address])
    return _drawing(words, "screen", [frame, top, page], (words.randint(800, 1400), words.randint(400, 800)))


def slide(words: Words) -> Drawing:
    title = words.choice([words.heading(), words.sentence()])
    parts = [_text("title", title, _large(words, 1.8, 3.5) + "text-align: center" * words.often(0.5))]
    parts += [_text("body", words.sentence(), "font-size: 1.4em") for _ in range(words.randint(0, 4))]
    return _drawing(
        words, "page" if parts[1:] else "scene", parts, (800, 520), f"padding: {words.randint(1, 8)}em 2em"
    )


def sign(words: Words) -> Drawing:
    """The lines of its main phrase differ in size."""
    phrase = words.choice(
        [" ".join(words.some("sign", 1, 2))] * 3 + [words.sentence()[:45].rpartition(" ")[0]]
    )
    size, case = words.uniform(2.2, 4), "text-transform: uppercase;" * words.often(0.4)
    rows = (
        f'<span style="font-size: {size * words.uniform(0.7, 1.2):.2f}em">{escape(row)}</span><br>'
        for row in words.wrapped(phrase, words.choice([7, 14]))
    )
    style = f"line-height: {size * words.uniform(0.9, 1.4):.2f}; {case}"
    parts = [f'<div class="title" style="{style}">{"".join(rows)}</div>']
    for _ in range(words.randint(0, 3)):
        small = _text(
            "other", words.choice([words.one("sign"), words.sentence()[:30]]), _large(words, 0.7, 1.4)
        )
        parts.insert(words.choice([0, len(parts), len(parts)]), small)
    place = f"margin: {words.randint(0, 220)}px {words.randint(0, 200)}px 0 {words.randint(0, 200)}px;"
    return _drawing(words, "scene", parts, (800, 640), place + "text-align: center" * words.often(0.8))


def meme(words: Words) -> Drawing:
    style = _large(words, 1.5, 3) + "text-align: center;" + "text-transform: uppercase;" * words.often(0.6)
    top, bottom = (
        _text("title", words.choice([words.sentence(), words.one("node")]), style) for _ in range(2)
    )
    mark = _text("other", "memes.example", "position: fixed; bottom: 0; font-size: .7em") * words.often(0.4)
    side_by_side = "display: grid; grid-template-columns: 1fr 1fr; gap: 2em"
    layout = words.choice([side_by_side, *["display: grid; align-content: space-between; height: 580px"] * 2])
    return _drawing(words, "scene", [_box([top, bottom], layout), mark], (700, 620))
