"""A sidecar hides nothing that the photo alone gave to a photo manager."""

import random
import shutil
import subprocess
from pathlib import Path

import pillow_heif
import pytest
from PIL import Image

from tests.library import managers
from tests.library.running import library, merged
from unicap.service.bulk.sidecars.mapping import is_boilerplate, photo_packet
from unicap.service.bulk.sidecars.packet import Packet

REPLY = {"caption": "A dog.", "tags": [{"word": "dog", "score": 0.9}], "reliability": 0.5}
ALT_TEXT = "Iptc4xmpCore:AltTextAccessibility"
XMP = [
    *("-XMP:Description=Ann's day", "-XMP:Description-pl=Dzień Ani", "-XMP:Subject=Ann", "-XMP:Rating=4"),
    *("-XMP:HierarchicalSubject=People|Ann", "-XMP:TagsList=People/Ann", "-XMP-digiKam:ColorLabel=3"),
    *("-XMP:GPSLatitude=51.5", "-XMP:GPSLongitude=-0.12", "-XMP:Rights=© Bo", "-XMP:PersonInImage=Ann"),
    "-XMP-mwg-rs:RegionInfo={RegionList=[{Name=Ann,Type=Face,Area={X=0.5,Y=0.5,W=0.1,H=0.2}}]}",
]
EXIF = [
    *("-EXIF:ImageDescription=Dzień nad Łyną", "-EXIF:Artist=Bo", "-EXIF:Copyright=© Bo"),
    *("-EXIF:UserComment=Zażółć it", "-EXIF:DateTimeOriginal=2001:02:03 04:05:06"),
    *("-EXIF:GPSLatitude=33.856784", "-EXIF:GPSLatitudeRef=S"),
    *("-EXIF:GPSLongitude=151.215297", "-EXIF:GPSLongitudeRef=E"),
]
IPTC = [
    *("-IPTC:Keywords=Grandma", "-IPTC:Keywords=Café", "-IPTC:Urgency#=2", "-IPTC:Category=FAM"),
    *("-IPTC:Country-PrimaryLocationCode=POL", "-IPTC:DateCreated=1999:12:31"),
    *(
        f"-{key}=My {name}"
        for key, name in managers.DOMINATED.items()
        if key.startswith("IPTC") and name not in ("Subject", "Urgency", "Category", "CountryCode")
    ),
]


def edit(path, *changes):
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *changes, path], check=True)


def photo(name, *changes):
    path, image = Path("photos", name), Image.new("RGB", (32, 32), "red")
    path.parent.mkdir(exist_ok=True)
    (pillow_heif.from_pillow(image) if path.suffix == ".heic" else image).save(path)
    edit(path, *changes)
    return path


@pytest.fixture
def read(exiftool):
    return lambda path: exiftool(path, f"{path}.xmp", tags=managers.TAGS)


def assert_nothing_is_hidden(alone, sidecar):
    assert managers.lost_in_immich(alone, sidecar) == managers.lost_in_digikam(alone, sidecar) == {}
    assert "dog" in managers.immich(alone, sidecar)["tags"]
    assert "ExifTool:Warning" not in sidecar


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((f"a.{suffix}", XMP) for suffix in ("jpg", "png", "tif", "webp", "avif", "heic", "gif")),
        *((f"a.{suffix}", EXIF) for suffix in ("jpg", "png", "tif", "webp", "avif", "heic")),
        *((f"a.{suffix}", IPTC) for suffix in ("jpg", "png", "tif")),
        ("a.jpg", [*XMP, "-api", "Compact=Shorthand"]),
        ("a.png", [*XMP, "-z"]),
        ("a.jpg", [*XMP, "-XMP:Instructions=" + "long " * 14_000 + "text"]),
        ("a.jpg", [*EXIF, "-XMP:CreateDate=2020:01:01 00:00:00"]),
        ("a.jpg", ["-IPTC:CodedCharacterSet=UTF8", "-IPTC:Keywords=Łódź", "-XMP:Subject=Ann"]),
        ("a.png", ["-PNG:Description=Our day"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[-1][:12],
)
def test_every_block_of_every_container_is_carried(replying, read, name, changes):
    path = photo(name, *changes)
    assert replying([REPLY], "photos", "--xmp").exit_code == 0
    assert_nothing_is_hidden(*read(path))


@pytest.mark.parametrize("old", [["-Rating=2"], ["-TagsList=Trips/Rome"], ["-Subject=Rome"]])
def test_a_sidecar_that_exists_gets_what_it_lacks(replying, read, old):
    path = photo("a.jpg", *IPTC, "-XMP:Label=Red")
    edit(f"{path}.xmp", *old)
    _, before = read(path)
    replying([REPLY], "photos", "--xmp")
    alone, after = read(path)
    assert_nothing_is_hidden(alone, after)
    assert managers.lost_in_digikam(before, after) == {}


def test_a_sidecars_own_words_date_and_place_stand(replying, read):
    path = photo("a.jpg", *EXIF, "-XMP:CreateDate=2020:01:01 00:00:00")
    edit(
        f"{path}.xmp",
        "-Description=Mine",
        "-CreateDate=1980:01:01 00:00:00",
        "-GPSLatitude=1",
        "-GPSLongitude=2",
    )
    before = managers.immich(*read(path))
    replying([REPLY], "photos", "--xmp")
    assert managers.immich(*read(path)) == before | {"tags": {"dog"}}
    assert read(path)[1]["XMP:Description"] == "Mine"


def test_what_a_person_takes_out_stays_out_and_later_changes_to_the_photo_arrive(replying, read):
    path = photo("a.jpg", "-IPTC:Keywords=Old", "-XMP:Label=Red", "-XMP:Title=One", "-XMP:Rating=1")
    replying([REPLY], "photos", "--xmp")
    edit(f"{path}.xmp", "-Subject-=Old", "-HierarchicalSubject-=Old", "-Label=", "-Rating=5")
    edit(path, "-IPTC:Keywords+=New", "-XMP:Title=Two", "-XMP:Rating=2", "-IPTC:Caption-Abstract=Rex")
    replying([REPLY], "photos", "--xmp")
    _, sidecar = read(path)
    names = "HierarchicalSubject", "Label", "Title", "Rating", "Description"
    assert [sidecar.get(f"XMP:{name}") for name in names] == [["dog", "New"], None, "Two", 5, "Rex"]


@pytest.mark.parametrize("stock", ["OLYMPUS DIGITAL CAMERA   ", "SONY DSC", r"DCIM\100GOPRO\G1.JPG", "   "])
def test_a_cameras_boilerplate_gives_way_to_the_caption_and_that_to_a_persons_words(replying, read, stock):
    path = photo("a.jpg", f"-EXIF:ImageDescription={stock}")
    replying([REPLY], "photos", "--xmp")
    assert managers.immich(*read(path))["description"] == read(path)[1]["XMP:Description"] == "A dog."
    edit(f"{path}.xmp", "-Description=Rex")
    assert "1 already done" in replying([], "photos", "--xmp").stderr
    assert managers.immich(*read(path))["description"] == "Rex"
    assert "XMP:AltTextAccessibility" not in read(path)[1]


@pytest.mark.parametrize("words", ["My new digital camera", "Samsung's shop", "Dave", "Sony DSC and a lens"])
def test_a_persons_words_are_not_boilerplate(words):
    assert not is_boilerplate(words)


@pytest.mark.parametrize("edited", ["Rex.", None])
def test_our_alt_text_goes_when_the_description_is_corrected_or_deleted(edited):
    packet = Packet(merged(b"", "A dog.", []))
    packet.set("dc:description", *filter(None, [edited]))
    later = Packet(merged(bytes(packet), "A dog.", []))
    assert (later.values("dc:description"), later.values(ALT_TEXT)) == (packet.values("dc:description"), [])


@pytest.mark.parametrize("flag", ["--xmp", "--xmp-lightroom"])
@pytest.mark.parametrize("owner", ["MOV", None])
def test_a_videos_sidecar_is_left_alone(replying, flag, owner):
    library("a.jpg")
    Path("photos/a.MOV").touch()
    packet = Packet()
    packet.set("xmp:Rating", "2")
    packet.set("photoshop:SidecarForExtension", *filter(None, [owner]))
    Path("photos/a.xmp").write_bytes(bytes(packet))
    replying([REPLY], "photos", flag, "--sidecar")
    assert Path("photos/a.xmp").read_bytes() == bytes(packet)
    own = Packet(Path("photos/a.jpg.xmp").read_bytes())
    assert (own.values("dc:description"), own.values("xmp:Rating")) == (["A dog."], [] if owner else ["2"])
    assert Path("photos/a.txt").read_text() == "A dog.\n"


def test_the_collected_cases(replying, exiftool, shared_data):
    shutil.copytree(shared_data / "cases/xmp", "photos", copy_function=shutil.copyfile)
    for folder in Path("photos").iterdir():
        folder.chmod(0o755)
    video, paths = Path("photos/live/live.xmp").read_bytes(), sorted(Path("photos").glob("*/*.[jp][pn]g"))
    assert replying([REPLY] * len(paths), "photos", "--xmp").exit_code == 0
    shown = {}
    for path in paths:
        alone, sidecar = exiftool(path, f"{path}.xmp", tags=managers.TAGS)
        assert_nothing_is_hidden(alone, sidecar)
        shown[path.stem] = managers.immich(alone, sidecar)
    for name, one in shown.items():
        assert one["description"] == (
            "A dog." if name in ("live", "nul", "olympus") else "Our first day at the lake"
        )
    assert [shown[name]["Rating"] for name in ("existing_sidecar", "nul", "live")] == [4, 3, None]
    assert Path("photos/live/live.xmp").read_bytes() == video


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_damaged_metadata_never_stops_a_run(exiftool, name):
    whole = photo(name, *XMP, *EXIF, *IPTC).read_bytes()

    for seed in range(100):
        data, chance = bytearray(whole), random.Random(seed)
        for _ in range(20):
            data[chance.randrange(12, len(data))] = chance.randrange(256)
        once = merged(b"", "A dog.", ["dog"], bytes(photo_packet(bytes(data))))
        assert Packet(once).values("unicap:OfferedCaption") == ["A dog."]
