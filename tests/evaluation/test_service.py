import json
import socket
from itertools import chain, repeat

import pytest
from PIL import Image, ImageDraw

from tests.library.front import scripted_front
from tests.servers import toy_engine, toy_server, wait_until
from tests.toys import CPU, ToyEncoder, WholePipeline, toy_bundle
from unicap.model.bundle.folder import load_bundle, save_bundle
from unicap.model.contract.errors import DataError, OptionError, UnicapError
from unicap.model.runtime.hardware import Hardware
from unicap.train.sources.decoding import read_json


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def server():
    with toy_server() as running:
        yield running


@pytest.fixture
def front(server):
    with scripted_front(server.url) as running:
        yield running


@pytest.fixture
def flags(front, references):
    return "--references", references, "--url", f"{front.url}/", "--metrics", "diversity", "--beam-size", 1


def test_sends_each_image_with_the_options_and_the_key(run, references, tmp_path):
    saved, options = tmp_path / "saved.json", {"style": "web-collected", "beam_size": 1}
    with toy_server(api_key="sesame") as server:
        flags = ("--references", references, "--url", server.url, "--metrics", "diversity")
        with pytest.raises(UnicapError, match="--api-key"):
            run(*flags)
        run(*flags, "--api-key=sesame", "--style=web-collected", "--beam-size=1", "--save-captions", saved)
        image, key = (tmp_path / "val" / "red.png").read_bytes(), {"Authorization": "Bearer sesame"}
        reply = server.http.post("/caption", params=options, content=image, headers=key).json()
    assert read_json(saved)[0] == {"image_id": 0, "caption": reply["caption"]}


def test_waits_out_a_service_that_is_busy_or_restarting(score, front, flags):
    undisturbed = score(*flags)
    front.statuses = iter([429, 502, 503])
    assert score(*flags) == undisturbed


def test_a_service_that_goes_away_for_good_loses_no_caption(run, front, flags, tmp_path):
    (tmp_path / "val" / "red.png").unlink()
    document = read_json(tmp_path / "val.json")
    document["images"] += [{"id": at, "file_name": "blue.png"} for at in range(3, 9)]
    (tmp_path / "val.json").write_text(json.dumps(document))
    front.statuses = chain([None] * 6, repeat(502))
    with pytest.raises(UnicapError, match="--patience"):
        run(*flags, "--patience", 0.2, "--save-captions", tmp_path / "saved.json")
    assert [entry["image_id"] for entry in read_json(tmp_path / "saved.json")][:3] == [1, 2, 3]


def test_a_refused_image_is_skipped_and_listed(run, flags, tmp_path):
    (tmp_path / "val" / "red.png").write_text("%PDF-1.7")
    result = run(*flags, "--json")
    assert json.loads(result.stdout)["skipped"] == 1
    assert "red.png: " in result.stderr


def test_other_refusals_stop_the_run(run, front, flags):
    with pytest.raises(OptionError, match="There is no style"):
        run(*flags, "--style", "poem")
    front.statuses = repeat(400)
    with pytest.raises(DataError, match="No image could be captioned"):
        run(*flags)


def test_a_service_that_is_down(run, references):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(UnicapError, match="that the service is running"):
            run("--references", references, "--url", f"127.0.0.1:{unheard.getsockname()[1]}")


@pytest.mark.parametrize("options", [(), ("--read-text", "always")], ids=" ".join)
def test_a_bundle_gives_the_captions_that_its_service_gives(run, references, tmp_path, monkeypatch, options):
    sign = Image.new("RGB", (320, 120), "white")
    ImageDraw.Draw(sign).text((20, 30), "BAKERY", "black", font_size=56)
    sign.save(tmp_path / "val" / "red.png")
    save_bundle(toy_bundle(), tmp_path / "toy")
    monkeypatch.setattr("unicap.model.encoders.local.local_encoder", lambda *_: ToyEncoder())
    pipeline = WholePipeline(load_bundle(tmp_path / "toy"), ToyEncoder(), Hardware(CPU))
    common = (
        "--references",
        references,
        "--metrics",
        "diversity",
        "--beam-size=1",
        *options,
        "--save-captions",
    )
    with toy_server(load=lambda: toy_engine(pipeline)) as server:
        wait_until(lambda: server.http.get("/readyz").is_success)
        run(*common, tmp_path / "served.json", "--url", server.url)
    run(*common, tmp_path / "local.json", "--model", tmp_path / "toy", "--device=cpu")
    assert read_json(tmp_path / "local.json") == read_json(tmp_path / "served.json")
