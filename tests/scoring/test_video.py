import json
import subprocess

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.servers import UNICAP
from unicap.model.contract.errors import ImageError
from unicap.model.images import Preprocessing
from unicap.model.images.formats import is_video
from unicap.model.scoring.video import sample_frames

SMALL = Preprocessing(8, "squash", "bicubic")


def write_clip(path, pictures, codec="libx264"):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10)
        stream.width, stream.height = pictures[0].size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def shape(colour, kind, x):
    image = Image.new("RGB", (320, 240), "white")
    getattr(ImageDraw.Draw(image), kind)((x, 50, x + 140, 190), fill=colour)
    return image


@pytest.mark.parametrize(
    ("name", "codec", "length"), [("a.mp4", "libx264", 120), ("a.webm", "libvpx", 33), ("a.avi", "mpeg4", 3)]
)
def test_frames_are_spread_over_the_whole_clip(tmp_path, name, codec, length):
    fade = [Image.new("RGB", (32, 32), (240 * at // length,) * 3) for at in range(length)]
    levels = sample_frames(write_clip(tmp_path / name, fade, codec), 4, SMALL).mean(axis=(1, 2, 3))
    assert levels == pytest.approx([30, 90, 150, 210] if length > 4 else [0, 80, 160], abs=20)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("mov", "mpeg4"),
        ("mkv", "mpeg4"),
        ("avi", "mpeg4"),
        ("mpg", "mpeg2video"),
        ("ts", "mpeg2video"),
        ("ogg", "libvpx"),
        ("flv", "flv"),
    ],
)
def test_each_container_is_told_from_an_image(tmp_path, suffix, codec):
    clip = write_clip(tmp_path / f"a.{suffix}", [shape("red", "ellipse", 0)] * 9, codec)
    assert is_video(clip.read_bytes())
    assert len(sample_frames(clip, 2, SMALL)) == 2


@pytest.mark.parametrize(
    "head", [b"", b"%PDF-1.7", b"<svg>", b"GIF89a" + b"G" * 400, b"\0\0\0\x10ftypheic\0\0\0\0"]
)
def test_other_files_are_not_taken_for_videos(head):
    assert not is_video(head)


def test_what_is_not_a_whole_video_is_refused_and_a_playlist_is_not_followed(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(9, 32, 32, 3), dtype=np.uint8)
    clip = write_clip(tmp_path / "a.mp4", list(map(Image.fromarray, noise)))
    for content in (b"text", clip.read_bytes()[:900], b"ffconcat version 1.0\nfile a.mp4\n"):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ImageError, match="bad"):
            sample_frames(tmp_path / "bad", 4, SMALL)


def test_a_clips_true_caption_outscores_a_wrong_one_and_half_the_truth(tmp_path):
    pictures = [
        shape(*look, 10 * at) for look in (("red", "ellipse"), ("blue", "rectangle")) for at in range(16)
    ]
    captions = ["a red circle and a blue square", "a red circle and a brown dog", "a man riding a horse"]
    flags = [f"--caption={caption}" for caption in captions]
    command = [UNICAP, "score", write_clip(tmp_path / "clip.mp4", pictures), "--json", "--frames=4", *flags]
    reply = json.loads(subprocess.check_output(command))
    true, half, wrong = (one["score"] for one in reply["scores"])
    assert true > half > wrong
    assert reply["metric"] == "PAC-S"


def test_the_limit_on_bytes_refuses_an_image_by_name_and_spares_a_clip(tmp_path):
    picture = shape("red", "ellipse", 0)
    picture.save(tmp_path / "a.png")
    write_clip(tmp_path / "a.mp4", [picture])
    image, clip = (
        subprocess.run(
            [UNICAP, "score", tmp_path / name, "-c", "red", "--max-image-bytes=200"],
            capture_output=True,
            text=True,
            check=False,
        )
        for name in ("a.png", "a.mp4")
    )
    assert (bool(image.returncode), clip.returncode) == (True, 0)
    assert "limit" in image.stderr
    assert "video" not in image.stderr
