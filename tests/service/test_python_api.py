"""`unicap.Captioner` and `unicap.Client`, and the wheel that they come in."""

import gc
import io
import itertools
import os
import re
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import unicap
from tests.servers import toy_engine, toy_server
from tests.toys import picture, toy_pipeline
from unicap.service.python_api import _read

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def server():
    with toy_server() as running:
        yield running


@pytest.fixture(scope="module", params=["Captioner", "Client"])
def api(request, server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "unicap.service.core.engine.load_engine", lambda settings: toy_engine(toy_pipeline(), settings)
        )
        with unicap.Captioner() if request.param == "Captioner" else unicap.Client(server.url) as made:
            yield made


def served(server, seed, **options):
    return server.http.post("/caption", content=picture(seed), params=options).json()["caption"]


def test_a_path_bytes_and_a_pil_image_get_the_services_caption(api, server, tmp_path):
    (path := tmp_path / "a.png").write_bytes(picture(1))
    upright, exif = Image.open(io.BytesIO(picture(1))), Image.Exif()
    exif[0x0112] = 3
    upright.rotate(180).save(turned := io.BytesIO(), "PNG", exif=exif)
    options = {"style": "web-collected", "avoid": ["dog", "cat"], "max_tokens": 8}
    images = [path, str(path), picture(1), upright, upright.convert("RGBA"), Image.open(turned)]
    assert {api.caption(image, **options).caption for image in images} == {served(server, 1, **options)}


def test_many_come_back_in_order_and_fail_separately(api, server, tmp_path):
    images = (one for one in [picture(0), b"no picture", tmp_path / "gone.jpg", picture(2)])
    first, damaged, missing, last = api.caption_many(images, max_tokens=8)
    assert [first.caption, last.caption] == [served(server, seed, max_tokens=8) for seed in (0, 2)]
    assert [type(damaged), type(missing)] == [unicap.ImageError] * 2
    assert "gone.jpg" in str(missing)


def test_threads_may_share_one(api, server):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: api.caption(picture(seed), max_tokens=6).caption, range(8)))
    assert found == [served(server, seed, max_tokens=6) for seed in range(8)]


@pytest.mark.parametrize(
    "options", [{"style": "none"}, {"beam_size": 0}, {"colour": "red"}, {"keyword": "a", "avoid": "a"}]
)
def test_a_bad_option_is_raised_and_is_not_one_pictures_fault(api, options):
    with pytest.raises(unicap.OptionError):
        api.caption_many([picture()], **options)
    assert api.caption(picture(), max_tokens=3).caption


def test_vectors_and_scores_are_the_services(api, server):
    vector = server.http.post("/embed", content=picture()).json()["vector"]
    assert api.embed(picture()) == pytest.approx(vector, abs=1e-5)
    assert np.linalg.norm(api.embed(text="a dog")) == pytest.approx(1)
    scores = server.http.post("/score", content=picture(), params={"caption": ["a", "b, c"]}).json()["scores"]
    assert api.score(picture(), ["a", "b, c"]) == pytest.approx([one["score"] for one in scores])


def test_a_closed_client_says_so(server):
    with unicap.Client(server.url) as client:
        pass
    with pytest.raises(unicap.UnicapError, match="closed"):
        client.caption(picture())


def test_an_iterator_may_reuse_its_picture_and_stays_on_the_callers_thread(api, server):
    frames = [Image.open(io.BytesIO(picture(seed))) for seed in range(4)]
    frames[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=frames[1:])

    def images():
        for frame in ImageSequence.Iterator(Image.open(file)):
            assert threading.current_thread() is threading.main_thread()
            yield frame

    found = [one.caption for one in api.caption_many(images(), max_tokens=6)]
    assert found == [served(server, seed, max_tokens=6) for seed in range(4)]


@pytest.mark.parametrize("mode", ["RGBX", "CMYK", "YCbCr", "HSV", "LAB"])
def test_a_pil_image_of_any_mode_is_the_same_picture(api, mode):
    converted = Image.open(io.BytesIO(picture())).convert(mode)
    assert api.embed(converted) @ api.embed(io.BytesIO(picture())) > 0.99


def test_what_cannot_be_sent_is_that_pictures_own_error(api):
    with Image.open(io.BytesIO(picture())) as closed:
        pass
    errors = api.caption_many([closed, Image.new("RGB", (0, 0)), bytes(64 * 2**20 + 1)])
    for error, cause in zip(errors, ["closed", "no pixels", "the limit"], strict=True):
        assert isinstance(error, unicap.ImageError)
        assert cause in str(error)
    with pytest.raises(TypeError, match="fromarray"):
        api.caption(np.zeros((8, 8, 3), np.uint8))


def test_a_long_page_keeps_its_width():
    assert Image.open(io.BytesIO(_read(Image.new("L", (1200, 12_000))))).width > 1000


def test_closing_ends_another_threads_call(monkeypatch):
    monkeypatch.setattr(
        "unicap.service.core.engine.load_engine", lambda settings: toy_engine(toy_pipeline(), settings)
    )
    captioner, begun = unicap.Captioner(), threading.Event()
    endless = (picture() for count in itertools.count() if count < 3 or not begun.set())
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(captioner.caption_many, endless)
        begun.wait()
        captioner.close()
        with pytest.raises(unicap.UnicapError, match="closed"):
            call.result()


def test_one_that_is_collected_on_its_own_thread_ends_that_thread(server):
    client = unicap.Client(server.url)
    client.cycle, portal = client, client._portal
    thread = portal.call(threading.current_thread)
    gc.disable()
    try:
        del client
        portal.call(gc.collect)
    finally:
        gc.enable()
    thread.join(30)
    assert not thread.is_alive()


@pytest.mark.parametrize("made", ["Captioner()", "Client(sys.argv[1])"])
@pytest.mark.parametrize("ending", ["", "if os.fork(): os.wait()"])
def test_a_program_that_never_closes_it_still_ends(server, tmp_path, made, ending):
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(tmp_path / "a.png")
    program = f"import os, sys, unicap\nkept = unicap.{made}\nkept.caption('a.png', style='web-collected')\n"
    subprocess.run(
        [sys.executable, "-c", program + ending, server.url], cwd=tmp_path, timeout=300, check=True
    )


def test_a_forked_process_is_told_to_make_its_own(api, monkeypatch):
    monkeypatch.setattr(api, "_process", os.getppid())
    with pytest.raises(unicap.UnicapError, match="fork"):
        api.caption(picture())


def test_the_wheel_adds_one_name_and_works_beside_a_users_own_modules(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = (
        path
        for folder in ("model", "service", "train")
        for path in (ROOT / folder).rglob("*")
        if path.is_file()
    )
    own = {f"unicap/{path.relative_to(ROOT).as_posix()}" for path in files if path.suffix != ".pyc"}
    judged = {name for name in own if re.search(r"/(labels|verdicts)(?!\.py)", name)}
    assert judged
    assert names == own - judged | {"unicap/__init__.py", "unicap/py.typed"}

    for name in ("model", "service", "train"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is not unicap.')")
    Image.new("RGB", (64, 64), "blue").save(tmp_path / "blue.png")
    (tmp_path / "mine.py").write_text(
        "import unicap\nprint(unicap.__file__, unicap.Captioner().caption('blue.png').caption)"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    said = subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, env=env, text=True)
    assert said == f"{tmp_path / 'site' / 'unicap' / '__init__.py'} A plain blue background.\n"
