"""The `unicap` command with the shipped bundle, the real encoder and a real Triton server."""

import io
import itertools
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from PIL import Image

from tests.recognition.drawings import bar_chart, png
from tests.servers import UNICAP, unicap_serve, wait_until
from tests.toys import scene
from tests.triton.server import TritonServer
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.triton.configs import Serving
from unicap.model.encoders.triton.repository import export_repository
from unicap.service.settings import Settings
from unicap.train.evaluation.references import read_references

ROOT = Path(__file__).parents[2]
SCENES = [scene(seed) for seed in range(8)]


@pytest.fixture(scope="module")
def expected(starter):
    return [caption(starter, image) for image in SCENES]


def caption(running, image, **params):
    return running.http.post("/caption", content=image, params=params).json()["caption"]


def test_real_photos_get_true_captions_that_differ_by_style(starter, shared_data):
    from unicap.train.evaluation.metrics.cider import corpus_cider

    coco = json.loads((shared_data / "coco" / "val.json").read_text())
    images = coco["images"][:24]
    photos = [(shared_data / "coco" / "val" / image["file_name"]).read_bytes() for image in images]
    references = [[a["caption"] for a in coco["annotations"] if a["image_id"] == i["id"]] for i in images]
    with ThreadPoolExecutor(8) as pool:
        human = list(pool.map(lambda photo: caption(starter, photo), photos))
        web = list(pool.map(lambda photo: caption(starter, photo, style="web-collected"), photos[:8]))
    assert corpus_cider(human, references) > 90
    assert sum(one != other for one, other in zip(human, web, strict=False)) >= 6


def test_a_caption_is_the_same_alone_and_under_load(starter, expected):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda image: caption(starter, image), SCENES)) == expected
    assert len(set(expected)) > 1


def test_it_names_rare_things_in_six_styles(starter, shared_data):
    styles = starter.http.get("/model").json()["styles"]
    photo = next(iter(sorted((shared_data / "coco" / "val").iterdir()))).read_bytes()
    assert len({caption(starter, photo, style=style) for style in styles}) >= 5
    assert len(styles) == 6
    assert "toucan" in caption(starter, photo, keyword="toucan")


@pytest.mark.parametrize("colour", ["white", "black", "blue"])
def test_a_blank_picture_is_called_that(starter, colour):
    Image.new("RGB", (300, 200), colour).save(file := io.BytesIO(), "JPEG")
    assert caption(starter, file.getvalue()) == f"A plain {colour} background."


def test_a_box_over_either_of_two_photos_describes_that_one(starter, shared_data, tmp_path):
    items = read_references(shared_data / "coco" / "val.json")
    wide, subjects = Image.new("RGB", (640, 320)), ("pizza", "train")
    for side, word in enumerate(subjects):
        item = next(item for item in items if all(word in text for text in item.references))
        wide.paste(
            Image.open(shared_data / "coco" / "val" / item.file_name).resize((320, 320)), (320 * side, 0)
        )
    wide.save(path := tmp_path / "wide.jpg")
    for side, box in enumerate(["0,0,0.5,1", "0.5,0,1,1"]):
        text = caption(starter, path.read_bytes(), region=box)
        assert [word in text for word in subjects] == [side == 0, side == 1]
    assert (
        subprocess.check_output([UNICAP, "caption", path, "--region", box, "--url", starter.url], text=True)
        == text + "\n"
    )


def scores(running):
    fields = {"caption": ["coloured circles on a blue background", "a man riding a horse"]}
    return wait_until(
        lambda: running.http.post("/score", files={"image": SCENES[0]}, data=fields).json().get("scores"), 300
    )


def test_a_true_caption_outscores_a_wrong_one(starter):
    true, wrong = scores(starter)
    assert true["score"] > wrong["score"] + 0.2


def test_the_command_captions_with_no_server(expected, tmp_path):
    (tmp_path / "photo.jpg").write_bytes(SCENES[0])
    assert (
        subprocess.check_output([UNICAP, "caption", tmp_path / "photo.jpg"], text=True) == expected[0] + "\n"
    )


def test_triton_gives_the_same_captions_and_may_die_under_load(starter, expected, tmp_path):
    export_repository(tmp_path / "models", SIGLIP_SPEC, ClipStore(), Serving(cpu_only=True, threads=1))
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / "tokenizer.json").symlink_to(hf_hub_download(SIGLIP_SPEC.name, "tokenizer.json"))
    # With nowhere to find CLIP's weights, the gateway cannot be using them.
    env = os.environ | {
        "UNICAP_CACHE_DIR": str(tmp_path / "empty"),
        "UNICAP_CLIP_DIR": str(tmp_path / "empty"),
    }
    with (
        TritonServer(tmp_path / "models") as triton,
        unicap_serve(tmp_path / "log", "--triton-url", triton.url, env=env) as gateway,
        ThreadPoolExecutor(4) as pool,
    ):
        assert list(pool.map(lambda image: caption(gateway, image), SCENES)) == expected
        assert scores(gateway) == scores(starter)
        assert "Sales by region" in caption(gateway, png(bar_chart()))
        stop, answers = threading.Event(), []

        def client():
            for number in itertools.islice(itertools.cycle(range(8)), 2000):
                answers.append((number, gateway.http.post("/caption", content=SCENES[number])))
                if stop.wait(0.1):
                    return

        clients = [pool.submit(client) for _ in range(4)]
        try:
            wait_until(lambda: len(answers) >= 4)
            triton.kill()
            wait_until(lambda: gateway.http.get("/readyz").status_code == 503)
            assert gateway.http.get("/healthz").is_success
            triton.start()
            wait_until(lambda: gateway.http.get("/readyz").is_success)
            recovered = len(answers)
            wait_until(lambda: any(response.is_success for _, response in answers[recovered:]))
        finally:
            stop.set()
        for one in clients:
            one.result()  # Raises if any request had no answer.
    assert {response.status_code for _, response in answers} == {200, 503}
    assert all(r.json()["caption"] == expected[number] for number, r in answers if r.is_success)


def test_sigterm_answers_every_accepted_request_and_logs_json(expected, tmp_path):
    env = os.environ | {"UNICAP_API_KEY": "hunter2", "UNICAP_DEVICE": "cpu"}
    with unicap_serve(tmp_path / "log", env=env) as running, ThreadPoolExecutor(8) as pool:
        assert running.http.get("/model").status_code == 401
        running.http.headers["authorization"] = "Bearer hunter2"
        futures = [pool.submit(caption, running, image) for image in SCENES]

        def accepted():
            done = sum(future.done() for future in futures)
            depth = running.http.get("/metrics").text.split("\nunicap_queue_depth ")[1].split()[0]
            return done + float(depth) >= len(futures)

        wait_until(accepted)
        running.process.terminate()
        assert [future.result() for future in futures] == expected
        assert running.process.wait(60) == 0
    log = (tmp_path / "log").read_text()
    assert [json.loads(line).get("code") for line in log.splitlines()].count("ok") == len(SCENES)
    assert "hunter2" not in log


def test_a_server_that_cannot_start_says_why(starter, tmp_path):
    for flags, cause in (
        (["--max-queue=0"], "UNICAP_MAX_QUEUE"),
        ([f"--port={starter.url.rpartition(':')[2]}"], "--port"),
        ([f"--grpc-port={starter.grpc.rpartition(':')[2]}"], "--grpc-port"),
        ([f"--model={tmp_path}"], "manifest.json"),
    ):
        command = [UNICAP, "serve", "--port=0", "--grpc-port=0", *flags]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert result.returncode == 1
        assert cause in result.stderr.splitlines()[-1]
        assert "Traceback" not in result.stderr


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"--{name.replace('_', '-')}`" not in text] == []


def test_what_ships_is_within_its_size():
    def mebibytes(*folders):
        return (
            sum(path.stat().st_size for one in folders for path in (ROOT / "model" / one).rglob("*")) / 2**20
        )

    assert mebibytes("starter") <= 48
    assert mebibytes("starter", "extras/recognition", "extras/graphics") <= 64  # All that a caption needs.
    assert mebibytes("starter", "extras") <= 72
