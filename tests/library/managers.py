"""What Immich and digiKam show for a photo and its sidecar, from exiftool's reading of the two.

The rules are those of Immich's metadata.service.ts and of digiKam's MetaEngine::Private::loadSidecarData.
"""

TAGS = ("-G0", "-a", "-n", "-XMP:all", "-IPTC:all", "-EXIF:all", "-PNG:Description")
DATES = ("DateTimeOriginal", "CreateDate")
# digiKam drops each of these unless the sidecar has the property beside it.
DOMINATED = {
    "EXIF:ImageDescription": "Description",
    "EXIF:UserComment": "UserComment",
    "EXIF:Copyright": "Rights",
    "EXIF:Artist": "Creator",
    "IPTC:ObjectName": "Title",
    "IPTC:SpecialInstructions": "Instructions",
    "IPTC:Keywords": "Subject",
    "IPTC:Sub-location": "Location",
    "IPTC:By-line": "Creator",
    "IPTC:By-lineTitle": "AuthorsPosition",
    "IPTC:Province-State": "State",
    "IPTC:Country-PrimaryLocationCode": "CountryCode",
    "IPTC:Country-PrimaryLocationName": "Country",
    "IPTC:OriginalTransmissionReference": "TransmissionReference",
    "IPTC:CopyrightNotice": "Rights",
    "IPTC:Caption-Abstract": "Description",
    "IPTC:Writer-Editor": "CaptionWriter",
    **{f"IPTC:{name}": name for name in "Urgency Category SupplementalCategories City".split()},
    **{f"IPTC:{name}": name for name in "Headline Credit Source".split()},
}


def items(value):
    return value if isinstance(value, list) else [value]


def immich(photo, sidecar):
    """The sidecar's tags replace the photo's of the same name, and any date of its replaces them all."""

    def by_name(read):
        return {key.split(":")[-1]: read[key] for key in sorted(read, key=lambda key: key.startswith("EXIF"))}

    photo, sidecar = by_name(photo), by_name(sidecar)
    if any(name in sidecar for name in DATES):
        photo = {name: value for name, value in photo.items() if name not in DATES}
    tags = photo | sidecar
    paths = tags.get("TagsList") or tags.get("HierarchicalSubject") or tags.get("Keywords") or []
    return {
        "description": (tags.get("ImageDescription") or tags.get("Description") or "").strip(),
        "tags": {path.replace("|", "/") for path in items(paths)},
        "date": next((tags[name][:19] for name in DATES if name in tags), None),
        "place": [round(abs(tags.get(name, 0)), 7) for name in ("GPSLatitude", "GPSLongitude")],
        **{name: tags.get(name) for name in ("Rating", "Orientation", "RegionInfo")},
    }


def lost_in_immich(photo, sidecar):
    alone, both = immich(photo, {}), immich(photo, sidecar)
    both["tags"] &= alone["tags"]
    return {name: value for name, value in alone.items() if value and value != [0, 0] and both[name] != value}


def lost_in_digikam(photo, sidecar):
    """It reads none of the photo's XMP once there is a sidecar."""
    wanted = {key: key.removeprefix("XMP:") for key in photo if key.startswith("XMP:")} | DOMINATED
    return {
        key: photo[key]
        for key, name in wanted.items()
        if key in photo
        and name not in ("XMPToolkit", "HasExtendedXMP")
        and any(item not in items(sidecar.get(f"XMP:{name}", [])) for item in items(photo[key]))
    }
