"""Tell from a file's first bytes which format it has, or what it is instead of an image."""

import re
import struct
import zlib
from contextlib import suppress
from enum import StrEnum

from PIL import ExifTags

from unicap.model.contract.errors import UnsupportedImageError


class Format(StrEnum):
    JPEG = "JPEG"
    PNG = "PNG"
    WEBP = "WebP"
    GIF = "GIF"
    BMP = "BMP"
    TIFF = "TIFF"
    AVIF = "AVIF"
    HEIC = "HEIC"
    JXL = "JPEG XL"
    ICO = "ICO"
    SVG = "SVG"
    RAW = "camera RAW"


RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl "
    ".sr2 .srf .srw".split()
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .tif .tiff .avif .avifs .heic .heics .heif .heifs "
    ".hif .jxl .ico .svg .svgz".split()
)

# Canon's three, Fujifilm, Olympus, Panasonic, Minolta and Phase One. The other makers' files begin as TIFF.
_RAW = rb"II\*\0....CR\x02|....ftypcrx |II....HEAPCCDR|FUJIFILM|IIR[OS]\x08|MMOR\0|IIU\0|\0MRM|II\*\0....IIII"
_SIGNATURES = (
    (re.compile(rb"\xff\xd8\xff"), Format.JPEG),
    (re.compile(rb"\x89PNG\r\n\x1a\n"), Format.PNG),
    (re.compile(rb"RIFF....WEBP", re.DOTALL), Format.WEBP),
    (re.compile(rb"GIF8[79]a"), Format.GIF),
    # Text can begin with "BM" too, so the length of the second header has to be a known one.
    (re.compile(rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", re.DOTALL), Format.BMP),
    (re.compile(_RAW, re.DOTALL), Format.RAW),
    (re.compile(rb"II[*+]\0|MM\0[*+]"), Format.TIFF),
    (re.compile(rb"\xff\x0a|\0\0\0\x0cJXL "), Format.JXL),
    (re.compile(rb"\0\0\x01\0[^\0]\0"), Format.ICO),
)
# A declaration, comments and a document type with its entities may precede the root element.
_SVG = re.compile(
    rb"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<(?:\w+:)?svg[\s/>]", re.DOTALL
)
_SVG_HEAD_BYTES = 2**16
_SENSOR_DATA = (32803, 34892)  # TIFF's photometric interpretations "colour filter array" and "linear raw".
_AVIF_BRANDS = frozenset({b"avif", b"avis"})
_HEIC_BRANDS = frozenset(
    {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1"}
)

_CONVERT = "Convert it first."
_MEDIA = rb"....ftyp|\x1a\x45\xdf\xa3|RIFF....(AVI |WAVE)|OggS|FLV\x01|\0\0\x01\xba|G[^I].{186}G.{187}G"
_OTHER_FILES = (
    (rb"%PDF-", "a PDF document", "Export the page as an image."),
    (rb"%!PS|\xc5\xd0\xd3\xc6", "a PostScript file", "Export it as an image."),
    (rb"(?i)\s*(?=<).*<(!doctype html|html|head|body)\b", "an HTML page", "Save the picture, not its page."),
    (rb"\s*<", "an XML or HTML document", "If it was downloaded, it may be an error page."),
    (rb"\s*\"?https?://", "a URL", "URLs are never fetched: download the image and use its bytes."),
    (rb"\s*\"?(data:|/9j/|iVBORw0K|R0lGOD|UklGR)", "base64 text", "Decode it to bytes first."),
    (rb"\s*[{\[]\s*[\"{\[\]}]", "JSON text", "Use the image's own bytes."),
    (rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", "a JPEG 2000 image", _CONVERT),
    (rb"8BPS", "a Photoshop document", _CONVERT),
    (_MEDIA, "a video or audio file", "Extract one frame."),
    (rb"P[1-7]\s", "a Netpbm image", _CONVERT),
    (rb"PK\x03\x04", "a ZIP archive or an office document", "Take the images out of it."),
    (rb"\x1f\x8b", "gzip-compressed data", "Decompress it first."),
    (rb"[\t\n\r -~]+\Z", "plain text", "Use the file's contents, not its name."),
)


def identify(data: bytes) -> Format:
    for signature, image_format in _SIGNATURES:
        if signature.match(data):
            return Format.RAW if image_format is Format.TIFF and _is_raw(data) else image_format
    brands = _brands(data)
    if brands & _AVIF_BRANDS:  # First, because an AVIF lists the generic HEIF brands as well.
        return Format.AVIF
    if brands & _HEIC_BRANDS:
        return Format.HEIC
    if _is_svg(data):
        return Format.SVG
    raise UnsupportedImageError(f"{_describe(data)} The supported formats are {', '.join(Format)}.")


def is_video(data: bytes) -> bool:
    """By its first bytes. HEIC and AVIF begin as MP4 does."""
    return bool(re.match(_MEDIA, data, re.DOTALL)) and not _brands(data) & (_AVIF_BRANDS | _HEIC_BRANDS)


def _is_raw(tiff: bytes) -> bool:
    """A DNG says so. Other RAW files name a maker, and begin with sensor data or a stand-in for it."""
    tags, tag = _first_directory(tiff), ExifTags.Base
    stand_in = tag.SubIFDs in tags and (tags.get(tag.NewSubfileType) == 1 or tag.ImageWidth not in tags)
    sensor_data = tags.get(tag.PhotometricInterpretation) in _SENSOR_DATA
    return tag.DNGVersion in tags or (tag.Make in tags and (stand_in or sensor_data))


def _first_directory(tiff: bytes) -> dict[int, int]:
    """Each tag with its value, if that is one integer. Pillow's reader would warn about the makers' own."""
    order = "<" if tiff.startswith(b"II") else ">"
    with suppress(struct.error):
        version, start = struct.unpack_from(f"{order}HI", tiff, 2)
        (count,) = struct.unpack_from(f"{order}H", tiff, start)
        entries = struct.iter_unpack(f"{order}HH4x4s", tiff[start + 2 : start + 2 + 12 * count])
        if version == 42:  # No camera writes BigTIFF.
            return {
                tag: struct.unpack_from(order + ("H" if kind == 3 else "I"), value)[0]
                for tag, kind, value in entries
            }
    return {}


def _is_svg(data: bytes) -> bool:
    head = data[:_SVG_HEAD_BYTES]
    if head.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            head = zlib.decompressobj(wbits=31).decompress(head, _SVG_HEAD_BYTES)
    # Less its byte order mark and zeros, UTF-16 markup reads as ASCII.
    return bool(_SVG.match(head.lstrip(b"\xef\xbb\xbf\xfe\xff").replace(b"\0", b"")))


def _brands(data: bytes) -> set[bytes]:
    if data[4:8] != b"ftyp":
        return set()
    end = min(int.from_bytes(data[:4]), 256)
    return {data[start : start + 4] for start in range(8, end, 4)}


def _describe(data: bytes) -> str:
    head = data[:2048].removeprefix(b"\xef\xbb\xbf")
    for pattern, kind, cure in _OTHER_FILES:
        if re.match(pattern, head, re.DOTALL):
            return f"This is {kind}, not a supported image. {cure}"
    return f"This is not a supported image: it begins with the bytes {data[:8].hex(' ')}."
