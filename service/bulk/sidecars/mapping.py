"""All of a photo's metadata as one XMP packet, with IPTC and EXIF as the Metadata Working Group maps them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from PIL.ExifTags import GPS, Base

from unicap.service.bulk.sidecars.embedded import Embedded, read_embedded
from unicap.service.bulk.sidecars.packet import Packet

DESCRIPTION, EXIF_DESCRIPTION = "dc:description", "tiff:ImageDescription"
FLAT_TAGS = "dc:subject"

_IPTC = {
    5: "dc:title",
    10: "photoshop:Urgency",
    12: "Iptc4xmpCore:SubjectCode",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    40: "photoshop:Instructions",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: DESCRIPTION,
    122: "photoshop:CaptionWriter",
}
_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME, _LONGEST_IPTC_KEYWORD = 25, 55, 60, 64
_PNG = {"Title": "dc:title", "Author": "dc:creator", "Description": DESCRIPTION, "Copyright": "dc:rights"}

_BOILERPLATE = re.compile(  # What cameras and programs put where a description belongs.
    r"""(?:(?:OLYMPUS|(?:KONICA\ )?MINOLTA|KONICA|SAMSUNG|SANYO|KODAK|PENTAX|RICOH|CASIO|GE|HP|BENQ)\ )?
        (?i:DIGITAL\ (?:STILL\ )?CAMERA)
    |SONY\ DSC|SAMSUNG(?:\ CSC|\ CAMERA\ PICTURES)?|<[^<>]*(?i:samsung|digimax|kenox)[^<>]*>
    |Exif_JPEG_\w+|DCIM[\\/]\S+|(?i:default)|My\ beautiful\ picture|LEAD\ Technologies\ Inc\.\ V[\d.]+
    |Created\ with\ (?:The\ )?GIMP|Processed\ with\ VSCO(?:cam)?(?:\ with\ \S+\ preset)?
    |dav|cof|mde|sdr|r?hdr|btr|ptr|fbt|edf|oznor  # Huawei's shooting modes.
    |""",
    re.VERBOSE,
)


def is_boilerplate(text: str) -> bool:
    return bool(_BOILERPLATE.fullmatch(text))


def photo_packet(data: bytes) -> Packet:
    """Where two blocks disagree about a field, XMP comes first, then IPTC, then EXIF."""
    found, packet = read_embedded(data), Packet()
    for block in found.xmp:
        with suppress(ValueError):  # What is left of a damaged packet has to stand a strict reading.
            packet.fill_from(Packet(bytes(Packet(block, recover=True))))
    stock = any(map(is_boilerplate, packet.values(DESCRIPTION)))
    packet.replace(DESCRIPTION, is_boilerplate, "")

    def offer(name: str, values: Iterable[object]) -> None:
        texts = [text for text in map(_text, values) if name != DESCRIPTION or not is_boilerplate(text)]
        if not packet.values(name):
            packet.set(name, *filter(None, texts))

    for number, name in _IPTC.items():
        offer(name, found.iptc[number])
    said = found.exif.get(Base.ImageDescription)
    offer(DESCRIPTION, [said])
    offer("dc:creator", _text(found.exif.get(Base.Artist)).split(";"))
    offer("dc:rights", [found.exif.get(Base.Copyright)])
    offer("xmp:Rating", [found.exif.get(Base.Rating)])
    offer("exif:UserComment", [_comment(found.exif.get(Base.UserComment))])
    for key, name in _PNG.items():
        offer(name, [found.png_text.get(key)])
    # Immich shows EXIF's description before XMP's, even a blank one, unless the sidecar has this property.
    if stock or (said is not None and [_text(said)] != packet.values(DESCRIPTION)[:1]):
        packet.set(EXIF_DESCRIPTION, _text(said) or "".join(packet.values(EXIF_DESCRIPTION)[:1]))
    _add_keywords(packet, found)
    _add_time_and_place(packet, found)
    return packet


def _add_keywords(packet: Packet, found: Embedded) -> None:
    known = packet.values(FLAT_TAGS)
    cut = {_text(word.encode()[:_LONGEST_IPTC_KEYWORD]) for word in known}
    windows = found.exif.get(Base.XPKeywords)
    listed = windows.decode("utf-16-le", "replace").split(";") if isinstance(windows, bytes) else []
    words = dict.fromkeys(map(_text, [*found.iptc[_IPTC_KEYWORDS], *listed]))
    packet.extend(FLAT_TAGS, [word for word in words if word and word not in {*known, *cut}])


def _add_time_and_place(packet: Packet, found: Embedded) -> None:
    """Here EXIF comes first. Programs trust it over the photo's own XMP, but not over a sidecar."""
    exif = {tag: _text(value) for tag, value in found.exif.items() if isinstance(value, str | int)}
    if Base.Orientation in exif and packet.values("tiff:Orientation"):
        packet.set("tiff:Orientation", exif[Base.Orientation])

    iptc = _text(b"".join([*found.iptc[_IPTC_DATE][:1], *found.iptc[_IPTC_TIME][:1]]))
    taken = _date(iptc[:14], "", re.sub(r"(?<=\d\d)(?=\d\d$)", ":", iptc[14:]))
    parts = Base.DateTimeOriginal, Base.SubsecTimeOriginal, Base.OffsetTimeOriginal
    original = _date(*(exif.get(tag, "") for tag in parts))
    if (taken or original) and not packet.values("photoshop:DateCreated"):
        packet.set("photoshop:DateCreated", taken or original)
    # Either of these in a sidecar makes Immich drop the photo's dates and zone, so neither is added alone.
    stated = "".join(packet.values("exif:DateTimeOriginal"))
    if (stated or packet.values("xmp:CreateDate")) and not stated.startswith(original):
        packet.set("exif:DateTimeOriginal", original)

    for axis in (GPS.GPSLatitude, GPS.GPSLongitude):
        side, angle = _text(found.gps.get(axis - 1)), found.gps.get(axis)
        if side in ("N", "S", "E", "W") and isinstance(angle, tuple):
            minutes = sum(float(part) * unit for part, unit in zip(angle, (60, 1, 1 / 60), strict=False))
            if minutes > 0:  # A camera with no fix writes zeros, or 0/0.
                packet.set(f"exif:{axis.name}", f"{minutes // 60:.0f},{minutes % 60:.9f}{side}")


def _date(moment: str, fraction: str, zone: str) -> str:
    digits = re.sub(r"\D", "", moment)
    if len(digits) not in (8, 14) or digits.startswith("0000"):
        return ""
    day = f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}"
    time = f"T{digits[8:10]}:{digits[10:12]}:{digits[12:]}" + (f".{fraction}" if fraction.isdigit() else "")
    return day if len(digits) == 8 else day + time + (zone if re.fullmatch(r"[+-]\d\d:\d\d", zone) else "")


def _comment(value: object) -> object:
    """Its first eight bytes name the encoding. UTF-16 comes in either order, and Latin text shows which."""
    if not isinstance(value, bytes):
        return value
    text = value[8:]
    if value.startswith(b"UNICODE"):
        return text.decode("utf-16-be" if text[::2].count(0) > text[1::2].count(0) else "utf-16", "replace")
    return text


def _text(value: object) -> str:
    """EXIF and IPTC seldom name their encoding. The Working Group's rule is UTF-8 if valid, else Latin."""
    if isinstance(value, str) and max(value, default="") <= "\xff":
        value = value.encode("latin-1")  # Undoes Pillow's decoding.
    if isinstance(data := value, bytes):
        try:
            value = data.decode()
        except UnicodeDecodeError:
            value = data.decode("cp1252", "replace")
    text = "" if value is None else str(value)
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]+", " ", text).strip()
