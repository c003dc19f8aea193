import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from tests.datasets.shards import rows, write_parquet, write_tar
from unicap.model.shards.bars import without_bars
from unicap.train.sources import Source, read_source


def photo(size):
    return Image.fromarray(np.random.default_rng(0).integers(0, 200, (6, 6, 3), "u1")).resize(size)


def saved(image, kind="JPEG"):
    image.save(file := io.BytesIO(), kind, quality=95)
    return file.getvalue()


def padded(image, kind="JPEG"):
    """As img2dataset's default mode does it."""
    square = Image.new("RGB", (256, 256), "white")
    square.paste(image, ((256 - image.width) // 2, (256 - image.height) // 2))
    return saved(square, kind)


def sizes(width, height):
    return {"width": 256, "height": 256, "original_width": width, "original_height": height}


def opened(data):
    return Image.open(io.BytesIO(data))


@given(st.integers(30, 244), st.booleans(), st.booleans(), st.sampled_from(["JPEG", "PNG", "WEBP"]))
def test_bars_come_off_with_or_without_the_first_size(short, wide, recorded, kind):
    size = (256, short) if wide else (short, 256)
    fields = sizes(3 * size[0], 3 * size[1]) if recorded else {}
    found = opened(without_bars(padded(photo(size), kind), fields, "BMP"))
    assert 0 <= short - found.size[wide] <= 4
    assert found.size[not wide] == 256
    assert np.asarray(found.convert("L")).max() < 240


def test_a_pictures_own_white_stays():
    product = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(product).ellipse((0, 60, 255, 195), "red")
    banner = padded(photo((256, 100)))
    for image, fields in [
        (saved(product), {}),
        (padded(photo((100, 100))), {}),
        (saved(Image.new("RGB", (256, 256), "white")), {}),
        (banner, sizes(900, 900)),
        (saved(photo((256, 256))), sizes(900, 600)),  # Cropped or squashed, and not padded.
        (saved(photo((256, 256))), sizes("wide", None)),
        (banner[:900], sizes(256, 100)),
    ]:
        assert without_bars(image, fields, "BMP") is image
    assert opened(without_bars(padded(product.resize((256, 128))), sizes(800, 400), "BMP")).size == (256, 128)


@pytest.mark.parametrize("name", ["a.tar", "a.parquet"])
def test_neither_captions_nor_training_see_bars(dataset, name):
    plain = photo((256, 160))
    files = [padded(plain, "PNG"), saved(plain, "PNG")]
    write_tar(
        "a.tar", {at: {"png": one, "json": sizes(800, 500), "txt": b"A"} for at, one in enumerate(files)}
    )
    write_parquet("a.parquet", png=files, txt=["A", "A"], original_width=[800] * 2, original_height=[500] * 2)
    dataset(name, "--embed")
    first, second = rows("out")
    assert first["vector"] == pytest.approx(second["vector"], abs=1e-5)
    assert [opened(sample.image).size for sample in read_source(Source(path=name))] == [(256, 160)] * 2
