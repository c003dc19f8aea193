"""CPU seconds of `unicap alt --check` as a site grows: python -m benchmarks.alt_check [--site FOLDER]

Without a site, the pages are made up, and each has images that lack alt text, so none can be skipped.
"""

import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import typer

_WORDS = "The service reads a picture, and *writes* a [sentence](other.md) about it with `unicap`. " * 4
_MARKDOWN = "---\ntitle: A page\n---\n" + 2 * (
    f"\n## A heading\n\n{_WORDS}\n\n![](a.png)\n\n{_WORDS}\n\n- One\n- Two\n  - Three\n\n"
    f"```sh\nunicap alt .\n```\n\n> {_WORDS}\n\n| A | B |\n| - | - |\n| 1 | 2 |\n\n{_WORDS}\n\n{_WORDS}\n"
)
_MENU = '<li class="item"><a href="/docs/other.html" title="Another page">Another page</a></li>\n' * 150
_HTML = f'<html lang="en"><ul>{_MENU}</ul>' + 2 * f'<h2>A heading</h2><p>{_WORDS * 5}</p><img src="a.png">'


def main(site: Path | None = None) -> None:
    kinds = {".md": [_MARKDOWN.encode()], ".html": [_HTML.encode()]}
    if site:
        kinds = {suffix: [path.read_bytes() for path in sorted(site.rglob(f"*{suffix}"))] for suffix in kinds}
    for suffix, pages in kinds.items():
        for count in (1, 1000, 2000, 4000) if pages else ():
            with tempfile.TemporaryDirectory() as folder:
                chosen = enumerate(islice(cycle(pages), count))
                size = sum(Path(folder, f"{number}{suffix}").write_bytes(page) for number, page in chosen)
                print(
                    f"{count:5,} {suffix} pages, {size / 1e6:5.1f} MB: {_cpu_seconds(folder):.1f} CPU seconds"
                )


def _cpu_seconds(folder: str) -> float:
    command = [sys.executable, "-c", "from unicap.service.cli import main; main()", "alt", "--check", folder]
    before = os.times()
    result = subprocess.run(command, capture_output=True, text=True)
    if not result.stderr.startswith("Documents: "):
        raise SystemExit(result.stderr)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


if __name__ == "__main__":
    typer.run(main)
