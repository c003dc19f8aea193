"""The blocks of metadata inside a photo's file: XMP, EXIF and IPTC's older records.

No metadata library suits. exiv2 and its bindings are GPL, python-xmp-toolkit needs the system's Exempi, and
the wrappers of ExifTool need that program. So Pillow opens the containers, and lxml reads the XMP.
"""

import io
import re
import struct
import sys
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngStream
from PIL.TiffImagePlugin import ImageFileDirectory_v1

from unicap.model.contract.errors import UnicapError
from unicap.model.images import ImageLimits
from unicap.model.images.formats import Format, identify
from unicap.model.images.readers import open_image

# What Pillow raises for a damaged block. A photo manager cannot read it either, so no sidecar hides it.
_DAMAGED = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    EOFError,
    struct.error,
    UnicapError,
)
_XMP, _MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
_TIFF_HEADER = re.compile(rb"II\*\0\x08\0\0\0|MM\0\*\0\0\0\x08")


@dataclass
class Embedded:
    xmp: list[bytes] = field(default_factory=list)
    exif: dict[int, object] = field(default_factory=dict)  # With the Exif directory.
    gps: dict[int, object] = field(default_factory=dict)
    iptc: dict[int, list[bytes]] = field(default_factory=lambda: defaultdict(list))  # Record 2.
    png_text: dict[str, str] = field(default_factory=dict)


def read_embedded(data: bytes) -> Embedded:
    found = Embedded()
    with warnings.catch_warnings(action="ignore"), suppress(*_DAMAGED):  # Pillow warns of makers' own tags.
        match kind := identify(data):
            case Format.JPEG:
                _read_jpeg(data, found)
            case Format.PNG:
                _read_png(data, found)
            case Format.WEBP | Format.AVIF | Format.HEIC:
                info = open_image(data, kind, ImageLimits(max_pixels=sys.maxsize)).info
                found.xmp.append(info.get("xmp") or b"")
                _read_exif(info.get("exif") or b"", found)
            case Format.JXL if b"brobxml " in data or b"brobExif" in data:
                import pylibjxl  # It gives compressed boxes only with the pixels.

                _, boxes = pylibjxl.decode(data, metadata=True)
                found.xmp.append(boxes.get("xmp") or b"")
                _read_exif(_from_tiff_header(boxes.get("exif") or b""), found)
            case _:
                _read_plain(data, found)
    return found


def _read_jpeg(data: bytes, found: Embedded) -> None:
    image = JpegImageFile(io.BytesIO(data))

    def segments(mark: bytes) -> list[bytes]:
        return [body.removeprefix(mark) for _, body in image.applist if body.startswith(mark)]

    # What does not fit one segment comes in parts, each after a digest, the whole length and its own offset.
    found.xmp += [*segments(_XMP), b"".join(part[40:] for part in sorted(segments(_MORE_XMP)))]
    _read_iptc(b"".join(segments(_PHOTOSHOP)), found)
    _read_exif(image.info.get("exif", b""), found)


def _read_png(data: bytes, found: Embedded) -> None:
    """Text may follow the pixels, which `Image.open` would have to decode to reach it."""
    file, start = io.BytesIO(data), 8
    chunks = PngStream(file)
    while start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        if name in (b"tEXt", b"zTXt", b"iTXt", b"eXIf"):
            with suppress(*_DAMAGED):
                chunks.call(name, file.seek(start + 8), length)
        start += length + 12
    found.png_text = {key: str(text) for key, text in chunks.im_text.items()}

    def profile(name: str) -> bytes:
        """As ImageMagick and exiv2 write a block: its name, its length, and its bytes in hexadecimal."""
        return bytes.fromhex("".join(found.png_text.get(f"Raw profile type {name}", "").split("\n")[3:]))

    packet = found.png_text.get("XML:com.adobe.xmp", "")
    found.xmp.append(chunks.im_info.get("xmp") or packet.encode("latin-1"))  # As Pillow decoded it.
    found.xmp.append(profile("xmp"))
    _read_iptc(profile("iptc") or profile("8bim"), found)
    _read_exif(chunks.im_info.get("exif") or profile("exif") or profile("APP1"), found)


def _read_plain(data: bytes, found: Embedded) -> None:
    """TIFF, RAW files and the rest hold their blocks as they are, so each is found by how it begins."""
    if data.startswith((b"IIR", b"IIU", b"MMOR")):  # Olympus and Panasonic change only TIFF's magic number.
        data = (b"II*\0" if data.startswith(b"II") else b"MM\0*") + data[4:]
    with suppress(*_DAMAGED):
        _read_tiff(data if data.startswith((b"II", b"MM")) else _from_tiff_header(data), found)
    if not found.xmp and (start := re.search(rb"<(x:xmpmeta|x:xapmeta|rdf:RDF)\b", data)):
        found.xmp.append(b"".join(data[start.start() :].partition(b"</%b>" % start[1])[:2]))


def _from_tiff_header(data: bytes) -> bytes:
    return data[header.start() :] if (header := _TIFF_HEADER.search(data)) else b""


def _read_tiff(data: bytes, found: Embedded) -> None:
    """By the tags' bytes, since Photoshop declares IPTC's records to be 32-bit numbers."""
    directory, file = ImageFileDirectory_v1(data[: 16 if data.startswith(b"II+") else 8]), io.BytesIO(data)
    file.seek(directory.next)
    directory.load(file)
    blocks, tag = directory.tagdata, ExifTags.Base
    found.xmp += filter(None, [blocks.get(tag.XMLPacket)])
    _read_iptc(blocks.get(tag.IPTCNAA) or blocks.get(tag.ImageResources, b""), found)
    _read_exif(data, found)


def _read_exif(data: bytes, found: Embedded) -> None:
    exif = Image.Exif()
    exif.load(data)
    found.exif = dict(exif)
    found.exif |= exif.get_ifd(ExifTags.IFD.Exif)
    found.gps = exif.get_ifd(ExifTags.IFD.GPSInfo)


def _read_iptc(data: bytes, found: Embedded) -> None:
    """The records alone, or among Photoshop's resources. Pillow's reader takes neither from a PNG."""
    start = 0
    if (resource := data.find(b"8BIM\x04\x04")) >= 0:  # A name of even length follows, and then a size.
        start = resource + 6 + (int.from_bytes(data[resource + 6 : resource + 7]) + 2) // 2 * 2 + 4
    while data[start : start + 1] == b"\x1c" and start + 5 <= len(data):
        record, number, length = struct.unpack_from(">BBH", data, start + 1)
        start += 5 + length
        if record == 2:
            found.iptc[number].append(data[start - length : start])
