"""The three forms of a body: raw bytes, multipart and JSON. The bytes decide which one it is."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from unicap.service.core.errors import Fault, ServiceError

_IMAGE_FIELDS = ("image", "images", "file", "files")
_MAX_PARTS = 1000
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s{0,64}\{\s{0,64}[\"}]")


@dataclass(frozen=True)
class Form:
    images: list[bytes]
    fields: dict[str, Any] = field(default_factory=dict)

    def all_images(self) -> list[bytes]:
        if not self.images:
            raise ServiceError(Fault.EMPTY_IMAGE, "There is no image. Send one in a field named image.")
        return self.images

    def one_image(self) -> bytes:
        if len(self.all_images()) > 1:
            raise ServiceError(Fault.BAD_PARAMETER, "This route takes one image. Send several to /captions.")
        return self.images[0]


def parse_body(body: bytes, content_type: str) -> Form:
    """It copies whole images, so call it off the event loop for a large body."""
    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if boundary and b"--" + boundary in body[:1024]:
        return _multipart(body, boundary)
    if _JSON_START.match(body) or ("json" in content_type and body.lstrip()[:1] in (b"{", b"[")):
        return _json(parse_json(body))
    return Form([body])


def parse_json(body: bytes) -> dict[str, Any]:
    # Parsing holds the GIL, and millions of tiny values would take seconds and gigabytes.
    if sum(body.count(mark) for mark in (b",", b"[", b"{")) > 100_000:
        raise ServiceError(Fault.TOO_LARGE, "The JSON holds too many values. Send images as base64 text.")
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ServiceError(Fault.MALFORMED_REQUEST, f"The body is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise ServiceError(
            Fault.MALFORMED_REQUEST, 'The JSON must be an object, as in {"image": "<base64>"}.'
        )
    return document


def decode_base64(text: object) -> bytes:
    """Plain or URL-safe base64, with or without padding, line breaks or a `data:` header."""
    if not isinstance(text, str):
        raise ServiceError(Fault.BAD_PARAMETER, "An image in JSON must be a string: base64 or a data: URL.")
    if re.match(r"\s*[A-Za-z]{2,8}://", text):
        raise ServiceError(Fault.BAD_PARAMETER, "The service never fetches a URL. Send the image itself.")
    if text[:5].lower() == "data:":
        text = text.partition(",")[2]
    try:
        letters = text.encode("ascii").translate(bytes.maketrans(b"-_", b"+/"), b" \t\r\n=")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except ValueError:
        raise ServiceError(
            Fault.MALFORMED_REQUEST, "The image is not valid base64. Encode it again."
        ) from None


def _json(document: dict[str, Any]) -> Form:
    images = []
    for name in _IMAGE_FIELDS:
        value = document.pop(name, [])
        images += [decode_base64(item) for item in (value if isinstance(value, list) else [value])]
    return Form(images, document)


def _multipart(body: bytes, boundary: bytes) -> Form:
    images: list[bytes] = []
    values: list[tuple[str, str]] = []
    head, content, ended = bytearray(), list[bytes](), list[bool]()

    def take_part() -> None:
        disposition = re.search(rb"(?im)^content-disposition(.*)", head)
        options = parse_options_header(bytes(disposition[1]) if disposition else None)[1]
        name = options.get(b"name", b"").decode(errors="replace")
        if name in _IMAGE_FIELDS:
            images.append(b"".join(content))
        elif b"filename" in options:
            raise ServiceError(Fault.BAD_PARAMETER, f"A file came as {name!r}. Name its field image or file.")
        else:
            values.append((name, b"".join(content).decode(errors="replace")))
        if len(images) + len(values) > _MAX_PARTS:
            raise FormParserError
        head.clear()
        content.clear()

    parser = MultipartParser(
        boundary,
        {
            "on_header_field": lambda data, start, end: head.extend(data[start:end]),
            "on_header_value": lambda data, start, end: head.extend(data[start:end] + b"\n"),
            "on_part_data": lambda data, start, end: content.append(data[start:end]),
            "on_part_end": take_part,
            "on_end": lambda: ended.append(True),
        },
    )
    with suppress(FormParserError):
        parser.write(body)
    if not ended:
        detail = f"The multipart body is malformed, cut short or over {_MAX_PARTS} parts. Send it again."
        raise ServiceError(Fault.MALFORMED_REQUEST, detail)
    # A browser's form also sends the fields that were left blank.
    return Form(images, {name: value for name, value in collect(values).items() if value != ""})


def collect(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """A name that repeats gets the list of its values."""
    grouped: dict[str, list[str]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}
