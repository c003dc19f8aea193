import base64
import io
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import transformers
import typer
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from typer.testing import CliRunner

from tests.datasets.shards import write_parquet, write_tar
from tests.train.conftest import drawing, train, write_recipe
from unicap.model.bundle.folder import load_manifest
from unicap.model.contract.errors import DataError, UnicapError
from unicap.train.labelling.command import label
from unicap.train.sources import Source, read_source

COLOURS = ("blue", "lime", "red")


def run(*words):
    app = typer.Typer()
    app.command()(label)
    return CliRunner().invoke(app, ["photos", "--out=labels.jsonl", *map(str, words)], catch_exceptions=False)


def captions():
    """As training reads them."""
    return {one.image.stem: one.captions for one in read_source(Source(path=Path("labels.jsonl")))}


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("photos").mkdir()
    for colour in COLOURS:
        Image.new("RGB", (48, 32), colour).save(f"photos/{colour}.png")


class Handler(BaseHTTPRequestHandler):
    """Gives its scripted replies first, and then says which colour the picture has most of."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        self.server.headers = self.headers
        data = body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2]
        pixel = Image.open(io.BytesIO(base64.b64decode(data))).getpixel((0, 0))
        text = f"{COLOURS[2 - pixel.index(max(pixel))]}\nat {body['temperature']}."
        status, reply = self.server.script.pop(0) if self.server.script else (200, said(text))
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        """Silent, or it would write into the command's stderr."""


def said(text, reason="stop"):
    return {"choices": [{"message": {"content": text}, "finish_reason": reason}]}


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.script = [], []
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        server.flags = ("--teacher=big", "--url", url, "--batch-size=1", "--samples=0")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_server_gives_a_greedy_caption_and_distinct_sampled_ones(server):
    server.script += [(429, {}), (503, {})]
    assert run(*server.flags, "--samples=2", "--api-key=sesame").exit_code == 0
    assert captions() == {colour: (f"{colour} at 0.", f"{colour} at 0.7.") for colour in COLOURS}
    assert {(path, key, body["model"]) for path, key, body in server.seen} == {
        ("/v1/chat/completions", "Bearer sesame", "big")
    }


@pytest.mark.parametrize("key", [None, "sesame"])
def test_what_is_set_for_openai_is_not_sent_to_the_teacher(server, monkeypatch, key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: secret\nauthorization: Bearer secret")
    assert run(*server.flags, *([f"--api-key={key}"] if key else [])).exit_code == 0
    assert "secret" not in str(server.headers)
    assert server.headers["Authorization"] == (key and f"Bearer {key}")
    assert server.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize("start", ["socks://me:secret", "http://me:secret/with-a-slash"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, monkeypatch, start):
    monkeypatch.setenv("all_proxy", f"{start}@127.0.0.1:{server.server_port}")
    with pytest.raises(UnicapError, match="ALL_PROXY cannot be used") as caught:
        run(*server.flags)
    assert "secret" not in str(caught.value)
    monkeypatch.setenv("no_proxy", "*")
    assert run(*server.flags).exit_code == 0


@pytest.mark.parametrize("lost", [1, 2, 40, 130])
def test_a_killed_run_resumes_and_repeats_only_what_it_lost(server, lost):
    run(*server.flags)
    whole = Path("labels.jsonl").read_bytes()
    Path("labels.jsonl").write_bytes(whole[:-lost])
    run(*server.flags)
    assert Path("labels.jsonl").read_bytes() == whole
    assert len(server.seen) == 3 + (lost > 1)


def test_failed_pictures_are_listed_and_tried_again(server):
    Path("photos/broken.jpg").write_text("no picture")
    server.script += [(500, {"error": "Too blue"}), (200, said("A cat on a", "length"))]
    server.script += [(200, said("A bus. It is", "length"))]
    result = run(*server.flags)
    assert (result.exit_code, captions()) == (1, {"red": ("A bus.",)})
    assert all(part in result.stderr for part in ("Too blue", "broken.jpg: ", "--max-tokens", "3 failed"))
    assert "2 labelled, 1 already done, 1 failed" in run(*server.flags).stderr


@pytest.mark.parametrize(
    ("status", "reply", "message"),
    [(401, {}, "--api-key"), (404, {}, "ends in /v1"), (200, [], "ends in /v1"), (503, {}, "--patience")],
)
def test_a_server_that_cannot_go_on_stops_the_run_and_nothing_is_lost(server, status, reply, message):
    server.script += [(200, said("First.")), (status, reply)]
    with pytest.raises(UnicapError, match=message):
        run(*server.flags, "--patience=0")
    assert captions() == {"blue": ("First.",)}


def test_no_thought_is_saved(server):
    server.script += [
        (200, said("<think>Is it blue?</think> Blue.")),
        (200, said("Is it lime?</think>Lime.")),
    ]
    server.script += [(200, said("Okay, the user wants a caption. It is red. Or", "length"))]
    assert run(*server.flags).exit_code == 1
    assert captions() == {"blue": ("Blue.",), "lime": ("Lime.",)}


def test_a_server_that_is_down():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(UnicapError, match="that the server is running"):
            run("--teacher=big", "--url", f"127.0.0.1:{unheard.getsockname()[1]}")


@pytest.mark.parametrize("text", ['{"file_name": "a.jpg", "text": "Mine"}\n', "My notes", "[1]"])
def test_another_file_is_never_written_to(server, text):
    Path("labels.jsonl").write_text(text)
    with pytest.raises(DataError, match="not written by this command"):
        run(*server.flags)
    assert Path("labels.jsonl").read_text() == text


def test_one_file_has_one_teacher(server):
    run(*server.flags)
    with pytest.raises(DataError, match="teacher = 'big', not 'other'"):
        run(*server.flags, "--teacher=other")


def test_shards_are_labelled_resumed_and_read_back(server):
    blue, lime, red = (Path(f"photos/{colour}.png").read_bytes() for colour in COLOURS)
    Path("photos").rename("loose")
    write_tar("photos/a.tar", {"0": {"png": blue}, "1": {"txt": b"No picture"}, "2": {"png": lime}})
    assert "2 labelled, 0 already done, 1 failed" in run(*server.flags).stderr
    write_parquet("photos/b.parquet", image=[{"bytes": red, "path": None}])
    Path("photos/c.tar").write_bytes(b"cut off")
    assert "1 labelled, 2 already done, 2 failed" in run(*server.flags).stderr
    read = [(one.image, one.captions[0].split()[0]) for one in read_source(Source(path="labels.jsonl"))]
    assert read == list(zip((blue, lime, red), COLOURS, strict=True))
    Path("photos/red.png").write_bytes(red)
    with pytest.raises(DataError, match="both shards and loose pictures"):
        run(*server.flags)


def test_training_marks_the_labels_and_does_not_count_them_as_peoples(server, data, tmp_path):
    for path in Path("photos").iterdir():
        path.write_bytes(drawing("red", "circle"))  # Other tests have put it in the feature cache.
    run(*server.flags)
    text = "[[sources]]\npath = 'labels.jsonl'\n[training]\nsteps = 1\n"
    with pytest.raises(DataError, match="must hold human-annotated pairs"):
        train(write_recipe(tmp_path, data / "small.toml", text))
    bundle = train(write_recipe(tmp_path, data / "small.toml", text + "min_human_share = 0"))
    assert [one.name for one in load_manifest(bundle).sources] == ["labels.jsonl (model-labelled)"]


def tiny_tokenizer():
    words = ["<pad>", "<end>", "<image>", "<unk>", "a", "square", "answer", ".", *COLOURS]
    core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"pad_token": "<pad>", "eos_token": "<end>", "extra_special_tokens": {"image_token": "<image>"}}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **special)


SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture
def chat_model():
    torch.manual_seed(0)
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**SIZES, image_size=16, patch_size=8),
        text_config=transformers.LlamaConfig(
            **SIZES, vocab_size=11, pad_token_id=0, eos_token_id=1, bos_token_id=None
        ),
        image_token_index=2,
        vision_feature_layer=-1,
    )
    transformers.LlavaForConditionalGeneration(config).save_pretrained("tiny")
    transformers.LlavaProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16),
        tiny_tokenizer(),
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template="<image> {{ messages[0].content[1].text }} answer",
    ).save_pretrained("tiny")
    return "tiny"


def test_a_local_teacher_is_tuned_once_and_then_writes_like_its_pairs(chat_model):
    rows = "".join(f"photos/{colour}.png,a {colour}{' square' * at}\n" for at, colour in enumerate(COLOURS))
    Path("pairs.csv").write_text("image,caption\n" + rows)
    flags = ("--teacher", chat_model, "--device=cpu", "--samples=2", "--max-tokens=6", "--tune-on=pairs.csv")
    flags += ("--tune-steps=60", "--tune-batch-size=3", "--tune-learning-rate=0.01")
    assert run(*flags).exit_code == 0
    assert [texts[0] for texts in captions().values()] == ["a blue", "a lime square", "a red square square"]

    Image.new("RGB", (20, 20), "red").save("photos/new.png")
    with pytest.raises(DataError, match="tuned in another way"):
        run(*flags, "--tune-steps=61")
    assert "Tuning" not in run(*flags).stderr
    assert captions()["new"][0] == "a red square square"


def test_a_model_that_takes_no_prompt_labels_too():
    vision = transformers.ViTConfig(**SIZES, image_size=16, patch_size=8)
    text = transformers.BertConfig(**SIZES, vocab_size=11)
    model = transformers.VisionEncoderDecoderModel(
        transformers.VisionEncoderDecoderConfig.from_encoder_decoder_configs(vision, text)
    )
    model.generation_config.update(decoder_start_token_id=1, eos_token_id=1, pad_token_id=0)
    model.generation_config.update(sequence_bias=[[[10], 20.0], [[10, 1], 40.0]])  # "red", then the end.
    for part in (model, tiny_tokenizer(), transformers.ViTImageProcessor(size=16)):
        part.save_pretrained("joined")
    run("--teacher=joined", "--device=cpu", "--samples=0")
    assert captions() == dict.fromkeys(COLOURS, ("red",))
    with pytest.raises(DataError, match="Cannot load photos"):
        run("--teacher=photos", "--out=other.jsonl")
