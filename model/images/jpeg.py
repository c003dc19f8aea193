"""Read the first picture of a JPEG or MPO file, even one that ends early or runs into other data."""

import io
import re
from typing import Any

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from unicap.model.contract.errors import DamagedImageError

# Encoders write about ten scans. Each costs a pass over the picture, however few bytes it has.
_MAX_SCANS = 100
_BLOCK_ROWS = 16
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
# Coded pixels hold no 0xff but before a zero, a restart number or another 0xff.
_END_OF_SCAN = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
# The start of a sound segment between two scans: Huffman or quantisation tables, restart interval, next scan.
_NEXT_SEGMENT = re.compile(
    rb"\xff(\xc4[\0-\x04].[\0-\x03\x10-\x13]|\xdb[\0-\x02].[\0-\x03]|\xdd\0\x04|\xda\0(\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04))",
    re.DOTALL,
)
_METADATA = re.compile(rb"\xff([\xe0-\xef\xfe])(..)", re.DOTALL)
# JFIF, ICC profile, Adobe. Photoshop's resources are never needed, so no length is enough for them.
_LEAST_METADATA_BYTES = {b"\xe0": 18, b"\xe2": 18, b"\xee": 16, b"\xed": 2**17}
_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN = b"\xff\xda"


class Jpeg(JpegImageFile):
    """Tolerates a missing tail without Pillow's switch for that, which acts on every format and thread."""

    def __init__(self, data: bytes) -> None:
        try:
            super().__init__(stream := io.BytesIO(data))
        except SyntaxError:
            data = _without_broken_metadata(data)
            super().__init__(stream := io.BytesIO(data))
        self._stream = stream
        self.data = data
        self._first_scan = self._stream.tell()
        self._stored_height = self.height
        self.ended_early = False

    @property
    def has_several_scans(self) -> bool:
        """If so, libjpeg holds every coefficient of the picture, whatever the scale of its output."""
        one_scan_header = _START_OF_SCAN + bytes((0, 6 + 2 * self.layers, self.layers))
        start = self._first_scan - 8 - 2 * self.layers
        return "progressive" in self.info or not self.data.startswith(one_scan_header, start)

    def check_scans(self) -> None:
        # A block of 64 pixels takes a bit at the least. With less, libjpeg would invent a grey picture.
        if (len(self.data) - self._first_scan) * 8 * 64 < self.width * self.height:
            raise _cut_short()
        if self.has_several_scans:
            self._walk_scans()

    def load(self) -> Any:
        tiles = self.tile
        try:
            return super().load()
        except OSError:
            # With no end marker, libjpeg reads on into whatever follows, such as a motion photo's video.
            self.fp, self.tile = io.BytesIO(self.data[: self._end_of_scans()]), tiles
            return super().load()

    def load_read(self, read_bytes: int) -> bytes:
        chunk = super().load_read(read_bytes)
        if chunk or self.ended_early:
            return chunk
        self.ended_early = True
        return _END_OF_IMAGE

    def surviving_part(self) -> Image.Image:
        """The decoded picture less the mid-grey rows that libjpeg puts where the data ran out."""
        not_grey = [abs(level - 128) > 1 for level in range(256)] * len(self.getbands())
        bounds = self.point(not_grey).getbbox(alpha_only=False)
        if bounds is None or bounds[3] < self.height / 2:
            raise _cut_short()
        bottom = bounds[3]
        if (
            bottom < self.height
        ):  # The row of blocks in which the data ended is part grey, and tints the row above.
            bottom = max(1, bottom - _BLOCK_ROWS * self.height // self._stored_height - 1)
        return self.crop((0, 0, self.width, bottom))

    def _end_of_scans(self) -> int:
        position, several = self._first_scan, self.has_several_scans
        while marker := _END_OF_SCAN.search(self.data, position):
            if not (several and _NEXT_SEGMENT.match(self.data, marker.start())):
                return marker.start()
            position = marker.end() + int.from_bytes(self.data[marker.end() : marker.end() + 2])
        return len(self.data)

    def _walk_scans(self) -> None:
        scans, position = 1, self._first_scan
        while (marker := _MARKER.search(self.data, position)) and marker[0] != _END_OF_IMAGE:
            scans += marker[0] == _START_OF_SCAN
            if scans > _MAX_SCANS:
                raise DamagedImageError(
                    f"The JPEG has more than {_MAX_SCANS} scans, which no ordinary encoder writes. "
                    "Save it again."
                )
            position = marker.end() + max(2, int.from_bytes(self.data[marker.end() : marker.end() + 2]))
            if position > len(self.data):
                # libjpeg copes with half a scan, but not with half of the tables between two scans.
                self._stream.truncate(marker.start())


def _without_broken_metadata(data: bytes) -> bytes:
    """Pillow refuses a file for a metadata segment that is shorter than its kind should be."""
    kept, position = [data[:2]], 2
    while segment := _METADATA.match(data, position):
        end = position + 2 + max(2, int.from_bytes(segment[2]))
        if end - position >= _LEAST_METADATA_BYTES.get(segment[1], 0):
            kept.append(data[position:end])
        position = end
    return b"".join((*kept, data[position:]))


def _cut_short() -> DamagedImageError:
    return DamagedImageError(
        "The JPEG is cut short and most of its picture is missing. Copy or upload the whole file again."
    )
