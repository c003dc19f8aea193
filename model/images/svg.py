"""Render an SVG in a child process, which can be stopped when a drawing takes too much time or memory."""

import gzip
import io
import re
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import ImageFont

from unicap.model.contract.errors import DamagedImageError, ImageTooLargeError
from unicap.model.images import svg_child
from unicap.model.images.png import open_png

MAX_SVG_BYTES = 16 * 2**20
# What an ordinary drawing takes. The child's own limit bounds the others.
RENDER_BYTES = 96 * 2**20
# The limit is on processor time, and a busy machine gives the child only a share of a core.
_WAIT_FACTOR = 4
# Arial's widths come first, because most drawings were laid out for them.
_FONTS = ("Arial.ttf", "LiberationSans-Regular.ttf", "NotoSans-Regular.ttf", "DejaVuSans.ttf")
_CURE = "Simplify it, or export it as a PNG."
# A browser too passes over a word that is no colour, and a variable that is not defined.
_UNKNOWN_COLOUR = re.compile(
    r"Failed to parse (?:fill|stroke|stop-color|color) value: '((?!var|url)[\w-]+\(.{0,80})'"
)
_NO_GLYPH = re.compile(r"No fonts with a (.)/U")
_MOST_MISSING_LETTERS = 2  # A formula's symbol or two.


def render(data: bytes, longest_side: int, seconds: float) -> bytes:
    """A PNG of the drawing."""
    child = _ask_child(data, longest_side, seconds)
    if cause := _what_is_missing(child.stdout, child.stderr.decode(errors="replace")):
        raise _incomplete(cause)
    return child.stdout


def texts(data: bytes, seconds: float) -> list[str]:
    """Each line of its text, whether or not it can be seen."""
    return _ask_child(data, 0, seconds).stdout.decode().splitlines()


def _ask_child(data: bytes, longest_side: int, seconds: float) -> subprocess.CompletedProcess[bytes]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_SVG_BYTES + 1)
    if len(data) > MAX_SVG_BYTES:
        raise ImageTooLargeError(f"The SVG has more than {MAX_SVG_BYTES:,} bytes of XML. {_CURE}")
    too_slow = ImageTooLargeError(f"The SVG takes more than {seconds:g} s to draw. {_CURE}")
    try:
        child = _run_child(data, longest_side, seconds)
    except subprocess.TimeoutExpired:
        raise too_slow from None
    if child.returncode == 0:
        return child
    if sys.platform != "win32" and child.returncode == -signal.SIGPROF:
        raise too_slow
    reason = child.stdout.decode(errors="replace")
    if child.returncode == svg_child.PAST_A_LIMIT:
        raise ImageTooLargeError(f"The SVG {reason}. {_CURE}")
    if child.returncode == svg_child.INCOMPLETE:
        raise _incomplete(reason)
    if child.returncode == svg_child.UNREADABLE:
        raise DamagedImageError(f"The SVG cannot be read ({reason}). Export it again, or as a PNG.")
    if b"memory" in child.stderr.lower():  # Rust aborts when an allocation fails.
        raise ImageTooLargeError(f"The SVG takes too much memory to draw. {_CURE}")
    last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:120]
    raise DamagedImageError(f"The SVG renderer stopped ({last_words or child.returncode}). {_CURE}")


def _what_is_missing(png: bytes, warnings: str) -> str | None:
    if colour := _UNKNOWN_COLOUR.search(warnings):
        return f"has the colour {colour[1]!a}, which cannot be drawn"
    if "Failed to decode" in warnings:
        return "embeds a picture that is damaged"
    if len(letters := sorted(set(filter(str.isalpha, _NO_GLYPH.findall(warnings))))) > _MOST_MISSING_LETTERS:
        return f"has letters that no font on this machine has, such as U+{ord(letters[0]):04X}"
    low, high = np.array(open_png(png).getextrema()).T
    if not high[-1] or ((low == high).all() and svg_child.SEVERAL_PARTS in warnings):
        return "draws nothing but a blank. Its scripts and animations are not run"
    return None


def _incomplete(cause: str) -> DamagedImageError:
    return DamagedImageError(f"The SVG {cause}. Export it as a PNG.")


def _run_child(data: bytes, longest_side: int, seconds: float) -> subprocess.CompletedProcess[bytes]:
    font = _font()
    with TemporaryDirectory(prefix="unicap-svg-") as folder:
        Path(folder, "default.ttf").write_bytes(font.font_bytes)
        arguments = (str(longest_side), str(seconds), font.getname()[0] or "", folder)
        command = (sys.executable, "-P", svg_child.__file__, *arguments)
        return subprocess.run(command, input=data, capture_output=True, timeout=_WAIT_FACTOR * seconds)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """For text whose own font is missing. A machine with no fonts gets Pillow's, which has only ASCII."""
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(io.BytesIO(Path(str(ImageFont.truetype(name).path)).read_bytes()))
    built_in = ImageFont.load_default()
    assert isinstance(built_in, ImageFont.FreeTypeFont)
    return built_in
