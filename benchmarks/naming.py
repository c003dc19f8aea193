"""How often a caption names the thing in a photo: python -m benchmarks.naming FOLDER

FOLDER holds photos and a names.jsonl with a `file_name` and its accepted `names` on each line.
"""

import json
import re
from pathlib import Path

import typer

from benchmarks.harness import caption_files


def main(folder: Path) -> None:
    rows = [json.loads(line) for line in (folder / "names.jsonl").read_text().splitlines()]
    replies = caption_files(folder / row["file_name"] for row in rows)
    for label, texts in (
        ("caption", [reply.caption for reply in replies]),
        ("caption, of four words or more", [one.caption * (len(one.caption.split()) > 3) for one in replies]),
        ("first keyword", [reply.keywords[0].word for reply in replies]),
        ("five keywords", [", ".join(one.word for one in reply.keywords) for reply in replies]),
    ):
        named = sum(
            any(re.search(rf"\b{re.escape(name)}\b", text, re.IGNORECASE) for name in row["names"])
            for row, text in zip(rows, texts, strict=True)
        )
        print(f"Named in the {label}: {100 * named / len(rows):.1f}% of {len(rows)}")


if __name__ == "__main__":
    typer.run(main)
