"""One self-contained HTML page of photos beside their captions."""

import base64
import io
from collections.abc import Sequence
from html import escape

from PIL import Image

from unicap.model.contract.errors import ImageError
from unicap.model.images import decode_whole
from unicap.train.evaluation.metrics import Scorecard
from unicap.train.evaluation.references import Photos, Result

_MOST_IMAGES = 500
_SIDE = 256
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>unicap evaluation</title>
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
body { overflow-wrap: anywhere; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .15rem .8rem; text-align: right; border-bottom: 1px solid #8884; }
tr > :first-child { text-align: left; }
article { display: flex; flex-wrap: wrap; gap: 1.2rem; padding: 1rem 0; border-top: 1px solid #8884; }
figure { flex: 0 0 256px; margin: 0; }
article > div { flex: 1 1 18rem; }
h3 { margin: 0; }
ul { padding-left: 1.2rem; }
small, li { opacity: .75; }
</style>
"""


def render_report(title: str, scores: Scorecard, results: Sequence[Result], photos: Photos | None) -> str:
    order = list(range(len(results)))
    if scores.cider_by_image:
        order.sort(key=scores.cider_by_image.__getitem__)
    if len(order) > _MOST_IMAGES:
        order = [order[step * (len(order) - 1) // (_MOST_IMAGES - 1)] for step in range(_MOST_IMAGES)]
    shown = f"{len(order):,} of {len(results):,} captions"
    notes = [*scores.footnotes(), *(f"{name} was left out: {why}" for name, why in scores.left_out.items())]
    if scores.skipped:
        notes.append(f"Images that could not be captioned, and are not scored: {scores.skipped:,}")
    parts = [
        _HEAD,
        _tag("h1", title),
        "<table>",
        _row("th", scores.header()),
        *(_row("td", row) for row in scores.rows()),
        "</table>",
        _list(notes),
        _tag("h2", f"{shown}, lowest CIDEr first" if scores.cider_by_image else shown),
        *(_card(results[at], scores.cider_by_image[at : at + 1], photos) for at in order),
        "</html>",
    ]
    return "\n".join(parts)


def _card(result: Result, cider: Sequence[float], photos: Photos | None) -> str:
    item = result.item
    facts = [item.file_name, item.domain, *(f"CIDEr {value:.0f}" for value in cider)]
    text = _tag("h3", result.caption) + _tag("small", ", ".join(filter(None, facts))) + _list(item.references)
    figure = ""
    if photos:
        try:
            source = f"data:image/jpeg;base64,{_thumbnail(photos.read(item))}"
            figure = f'<figure><img src="{source}" alt="{escape(item.file_name)}"></figure>'
        except ImageError as error:
            figure = _tag("figure", f"No photo. {error}")
    return f"<article>{figure}<div>{text}</div></article>"


def _thumbnail(data: bytes) -> str:
    jpeg = io.BytesIO()
    Image.fromarray(decode_whole(data, _SIDE)).save(jpeg, "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()


def _row(cell: str, texts: Sequence[str]) -> str:
    return f"<tr>{''.join(_tag(cell, text) for text in texts)}</tr>"


def _list(texts: Sequence[str]) -> str:
    return f"<ul>{''.join(_tag('li', text) for text in texts)}</ul>" if texts else ""


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
