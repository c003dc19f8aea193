"""Which alt texts tell nobody anything. Any other is a person's own, and is never replaced."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from unicap.service.bulk.documents.image import Image

_SUFFIX = r"\.(?:a?png|jpe?g|gif|svg|webp|avif|bmp|tiff?|heic|ico|[ew]mf)"
_FILE_NAME = re.compile(rf"(?:\S+|[a-z]:\\.+){_SUFFIX}(?:\?\S*)?|https?://\S+", re.I)
# What editors, cameras and converters put in, with any number or date after it.
_PLACEHOLDER = re.compile(
    r"(?:an? )?(?:image|img|picture|pic|photo|photograph|graphic|figure|screen ?shot|screen capture|untitled"
    r"|alt|alt[ _-]?text|image alt text|placeholder|pasted image|(?:enter )?image description(?: here)?"
    r"|png|jpe?g|gif|svg|dsc[nf]?|pxl|bild|grafik|imagen|imagem|immagine|afbeelding|изображение"
    r"|图片|截图|在这里插入图片描述|画像|スクリーンショット|이미지)"
    rf"(?:[\d\s_.:()#-]|(?<=\d )at(?= \d)|(?<=[\d ])[ap]m\b)*+(?:(?<=\.){_SUFFIX[2:]})?",
    re.I,
)
_AUTOMATIC = re.compile(
    r" (?:Description (?:automatically generated|generated with)[a-z ]*"
    r"|AI-generated content may be incorrect)\.?$"
)
_OFFICE_LABELS = re.compile(
    r"(?:A picture containing [a-z -]{1,20}|Graphical user interface|Text|Chart|Diagram|Logo|Icon|Table|Shape"
    r"|Map|Timeline|Calendar|Background pattern"
    r"|A screenshot of a (?:computer(?: screen| program)?|cell phone|social media post))"
    r"(?:, (?:[a-z-]+(?: [a-z-]+)?|Word|Excel|PowerPoint|Teams))*"
)
_CHOSEN = re.compile(
    r"\s+"  # Some mark decoration with a space.
    r"|(?i:figure) ?\d.*|Untitled \(?\d{4}\)?|Alt|GIF|JPEG|PNG|SVG"  # A reference, a title, a key and logos.
    rf"|https?://(?!.*{_SUFFIX}).*"  # What a QR code holds.
    rf"|(?![^/\\]*[/\\_])(?=.*[^\0-\x7f]).*[a-z]{_SUFFIX}"  # A sentence in a script that has no spaces.
)
_LONGEST = 2000


def fault(image: Image) -> str:
    """What is wrong with the alt text, or nothing."""
    alt = " ".join(image.alt.split())
    if image.exempt:
        return ""
    if not alt:
        return "no alt text"
    if _AUTOMATIC.search(alt):
        return "Office's automatic alt text"
    return f'useless alt text "{alt[:80]}"' if is_useless(alt, image.source) else ""


def is_useless(alt: str, source: str = "") -> bool:
    if len(alt) > _LONGEST:
        return False
    file = _file(source)
    # "Kubernetes" is fair for kubernetes.png, but nobody chooses "build_graph" as a description.
    stem = alt == file.stem and re.search(r"_|\d{4}|^[a-z\d]+(-[a-z\d]+)+$", alt)
    name = alt == file.name and file.suffix
    return bool(not alt or name or stem or _FILE_NAME.fullmatch(alt) or _PLACEHOLDER.fullmatch(alt))


def may_be_meant(alt: str, source: str = "") -> bool:
    """Whether a faulty alt text may still be a person's work."""
    text, notices = _AUTOMATIC.subn("", " ".join(alt.split()))
    if notices:  # Office's notice stays when the sentence before it is corrected.
        return not _OFFICE_LABELS.fullmatch(text)
    if text in (source, _file(source).name) and text:
        return False
    # A file may be named for what it shows, as scikit-learn.png is.
    named = text and text == _file(source).stem and "_" not in text and (" " in text or text.count("-") < 2)
    return bool(_CHOSEN.fullmatch(text or alt) or (named and not _PLACEHOLDER.fullmatch(text)))


def _file(source: str) -> PurePosixPath:
    return PurePosixPath(unquote(source[-300:].partition("?")[0]))
