"""Images in the Markdown cells of a Jupyter notebook. Outputs are left alone: each run makes them anew."""

import json
import re
from base64 import b64decode
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import unquote

from unicap.service.bulk.documents.budget import Budget
from unicap.service.bulk.documents.front_matter import FrontMatter
from unicap.service.bulk.documents.image import DocumentError, Image, Slot
from unicap.service.bulk.documents.markdown import markdown_page

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?')
_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.")


def read_notebook(text: str, budget: Budget) -> list[Image]:
    try:
        return _images(text.replace("\ufeff", " ", text.startswith("\ufeff")), budget)
    except json.JSONDecodeError as error:
        raise DocumentError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from error
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise DocumentError("It is not a notebook of format 4. Open it in Jupyter and save it.") from error


def _images(text: str, budget: Budget) -> list[Image]:
    cells = json.loads(text)["cells"]
    # The same cells, with each string's position in the file in place of the string.
    spans = json.loads(_STRING.sub(lambda one: one[0] if one[1] else f"[{one.start()}, {one.end()}]", text))
    images, heading = [], ""
    for cell, span in zip(cells, spans["cells"], strict=True):
        if cell["cell_type"] != "markdown":
            continue
        source = "".join(cell["source"])
        page = markdown_page(source, FrontMatter("", ""), budget)
        strings = [span["source"]] if isinstance(cell["source"], str) else span["source"]
        ends: list[int] = []
        for image in page.images():
            budget.check()
            ends = ends or [one.end() for a, b in strings for one in _CHARACTER.finditer(text, a + 1, b - 1)]
            old = image.slot
            slot = Slot(ends[max(old.start - 1, 0)], ends[max(old.end - 1, 0)], partial(_in_json, old))
            images.append(_attached(replace(image, slot=slot, heading=image.heading or heading), cell))
        heading = page.heading_at(len(source)) or heading
    return images


def _in_json(slot: Slot, alt: str) -> str:
    return json.dumps(slot.spell(alt), ensure_ascii=False)[1:-1]


def _attached(image: Image, cell: dict[str, Any]) -> Image:
    scheme, _, name = image.source.partition(":")
    if scheme != "attachment":
        return image
    attachments = cell.get("attachments") or {}
    for kind, lines in (attachments.get(name) or attachments.get(unquote(name)) or {}).items():
        data = "".join(lines)
        if kind.startswith("image/"):
            return replace(image, embedded=data.encode if "<" in data else partial(b64decode, data))
    return replace(image, obstacle="missing")
