"""Render an SVG in a child process, which can be stopped when a drawing takes too much time or memory."""

import gzip
import io
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ImageFont

from model.errors import DamagedImageError, ImageTooLargeError
from model.images import svg_child
from model.images.png import open_png

MAX_SVG_BYTES = 16 * 2**20
# What an ordinary drawing takes. The child's own limit bounds the others.
RENDER_BYTES = 96 * 2**20
# The limit is on processor time, and a busy machine gives the child only a share of a core.
_WAIT_FACTOR = 4
# Arial's widths come first, because most drawings were laid out for them.
_FONTS = ("Arial.ttf", "LiberationSans-Regular.ttf", "NotoSans-Regular.ttf", "DejaVuSans.ttf")
_CURE = "Simplify it, or export it as a PNG."


def render(data: bytes, longest_side: int, seconds: float) -> bytes:
    """A PNG of the drawing."""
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
        return _unless_blank(child.stdout)
    if sys.platform != "win32" and child.returncode == -signal.SIGPROF:
        raise too_slow
    reason = child.stdout.decode(errors="replace")
    if child.returncode == svg_child.PAST_A_LIMIT:
        raise ImageTooLargeError(f"The SVG {reason}. {_CURE}")
    if child.returncode == svg_child.UNREADABLE:
        raise DamagedImageError(f"The SVG cannot be read ({reason}). Export it again, or as a PNG.")
    if b"memory" in child.stderr.lower():  # Rust aborts when an allocation fails.
        raise ImageTooLargeError(f"The SVG takes too much memory to draw. {_CURE}")
    last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:120]
    raise DamagedImageError(f"The SVG renderer stopped ({last_words or child.returncode}). {_CURE}")


def _unless_blank(png: bytes) -> bytes:
    if open_png(png).getbbox() is None:
        raise DamagedImageError(
            "The SVG draws nothing. Its scripts are not run, and files that it links to are not loaded. "
            "Embed them, or export it as a PNG."
        )
    return png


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
