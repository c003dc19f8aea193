"""A blind reading's folder: sheets/ is for the reader, and key.jsonl says whose each caption is."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase

from PIL import Image, ImageDraw, ImageFont, ImageOps
from pydantic import BaseModel

from benchmarks.everyday.captions import Captioned
from benchmarks.everyday.parts import Group, Picture
from benchmarks.everyday.records import read_records, write_records
from unicap.model.contract.errors import UnicapError
from unicap.model.images import decode_whole

_SIDE, _MARGIN, _PER_SHEET = 700, 32, 4
Systems = dict[str, dict[str, Captioned]]  # By the system's name, then the picture's.


class Entry(BaseModel):
    """One system's caption of one picture."""

    file_name: str
    group: Group
    system: str
    caption: str
    review: bool | None = None
    label: str | None = None  # Such as 12b. None where there is no caption to read.


def read_systems(files: list[Path], part: list[Picture]) -> Systems:
    """Each file is a system, named by its stem."""
    systems: Systems = {}
    for file in files:
        if file.stem in systems:
            raise UnicapError(f"Two files are named {file.stem}, and a name stands for a system. Rename one.")
        systems[file.stem] = {one.file_name: one for one in read_records(file, Captioned)}
        if strangers := systems[file.stem].keys() - {picture.file_name for picture in part}:
            raise UnicapError(f"{file} has a caption for {min(strangers)}, which is not in this part.")
    return systems


def make_sheets(folder: Path, pictures: list[Picture], systems: Systems, out: Path) -> int:
    """Of the pictures that any system has. Returns the number of sheets."""
    if out.exists() and any(out.iterdir()):
        raise UnicapError(f"{out} is not empty, and old grades would not fit new sheets. Name a new folder.")
    pictures = [one for one in pictures if any(one.file_name in system for system in systems.values())]
    if not pictures:
        raise UnicapError("None of the chosen pictures has a caption in these files.")
    (sheets := out / "sheets").mkdir(parents=True)
    shutil.copyfile(Path(__file__).with_name("instructions.txt"), sheets / "instructions.txt")
    key: list[Entry] = []
    starts = range(0, len(pictures), _PER_SHEET)
    for sheet, start in enumerate(starts, 1):
        numbered = dict(enumerate(pictures[start : start + _PER_SHEET], start + 1))
        text = ""
        for number, picture in numbered.items():
            entries = list(_entries(number, picture, systems))
            lines = sorted({f"{entry.label} {entry.caption}\n" for entry in entries if entry.label})
            text += f"Picture {number}\n{''.join(lines)}\n"
            key += entries
        (sheets / f"{sheet:03}.txt").write_text(text, "utf-8")
        files = {number: folder / picture.file_name for number, picture in numbered.items()}
        _draw(files).save(sheets / f"{sheet:03}.png", compress_level=1)
    write_records(out / "key.jsonl", key)
    return len(starts)


def _entries(number: int, picture: Picture, systems: Systems) -> Iterator[Entry]:
    """Systems that wrote the same caption share a label, and so a grade."""
    name = picture.file_name
    replies = {system: captions[name] for system, captions in systems.items() if name in captions}
    captions = {system: " ".join(reply.caption.split()) for system, reply in replies.items()}
    distinct = sorted(set(captions.values()) - {""})
    random.Random(f"order {name}").shuffle(distinct)
    labels = {caption: f"{number}{ascii_lowercase[place]}" for place, caption in enumerate(distinct)}
    for system, caption in captions.items():
        yield Entry(
            file_name=name,
            group=picture.group,
            system=system,
            caption=caption,
            review=replies[system].review,
            label=labels.get(caption),
        )


def _draw(files: dict[int, Path]) -> Image.Image:
    cell = _SIDE + _MARGIN
    sheet = Image.new("RGB", (2 * cell, 2 * cell), "silver")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(_MARGIN - 8)
    for place, (number, file) in enumerate(files.items()):
        left, top = place % 2 * cell + _MARGIN // 2, place // 2 * cell
        picture = Image.fromarray(decode_whole(file.read_bytes(), _SIDE))
        sheet.paste(ImageOps.contain(picture, (_SIDE, _SIDE)), (left, top + _MARGIN))
        pen.text((left, top + 2), f"Picture {number}", "black", font)
    return sheet
