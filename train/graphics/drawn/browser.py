"""Drawing in Chromium, and taking the lines from its page. No picture is made or read."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from unicap.model.contract.reply import TextLine
from unicap.train.graphics.drawn.drawing import Drawing
from unicap.train.graphics.examples import Example, Marked

LIBRARIES = (
    "vega/build/vega.min.js",
    "vega-lite/build/vega-lite.min.js",
    "plotly.js-dist-min/plotly.min.js",
    "mermaid/dist/mermaid.min.js",
)
_ROOMY = (2400, 1800)


def drawn_examples(drawings: Iterable[Drawing], scripts: Sequence[Path]) -> Iterator[Example]:
    find_lines = Path(__file__).with_name("lines.js").read_text("utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True)
        page.route("**/*", lambda route: route.abort())
        for script in scripts:
            page.add_script_tag(path=script)
        # Real pages come here too, and nothing of theirs may load or run.
        policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-eval'"
        page.evaluate(
            "content => document.head.append(Object.assign(document.createElement('meta'), "
            "{httpEquiv: 'Content-Security-Policy', content}))",
            policy,
        )
        for drawing in drawings:
            width, height = drawing.window or _ROOMY
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate(
                "async html => { document.body.innerHTML = '<div></div>';"
                "const stage = document.body.firstChild;"
                f"stage.innerHTML = html; {drawing.script} }}",
                drawing.html,
            )
            if not (found := page.evaluate(find_lines, list(map(list, drawing.roles.items())))):
                continue
            boxes = np.array([line["box"] for line in found]).reshape(-1, 2, 2)
            margin = 15 if drawing.setting == "chart" else 45
            close = boxes.min(axis=(0, 1)) - margin, boxes.max(axis=(0, 1)) + margin
            start, end = (np.zeros(2), np.array(drawing.window)) if drawing.window else close
            shares = ((boxes - start) / (end - start)).clip(0, 1).reshape(-1, 4).tolist()
            lines = (
                Marked(TextLine(line["text"], tuple(box), 1, line["size"]), line["group"], (line["role"],))
                for line, box in zip(found, shares, strict=True)
            )
            yield Example(drawing.setting, tuple(lines))
