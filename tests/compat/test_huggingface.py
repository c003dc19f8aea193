import base64

import pytest
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError

from tests.compat.messages import showing
from tests.toys import picture

IMAGE = picture()
TEXT = base64.b64encode(IMAGE).decode()


def caption(running, name, image, token="key"):
    return InferenceClient(f"{running.url}/models/{name}", token=token).image_to_text(image).generated_text


def test_the_client_captions_bytes_and_files(running, native, tmp_path):
    (path := tmp_path / "photo.png").write_bytes(IMAGE)
    assert [caption(running, "toy", IMAGE)] == native(IMAGE)
    assert [caption(running, "web-collected", path)] == native(IMAGE, style="web-collected")
    assert [caption(running, "toy?prefix=The+red", IMAGE)] == native(IMAGE, prefix="The red")


def test_the_client_chats_too(running, native):
    with InferenceClient(base_url=f"{running.url}/v1", token="key") as client:
        chunks = client.chat_completion([showing(IMAGE)], model="toy", stream=True)
        assert ["".join(chunk.choices[0].delta.content or "" for chunk in chunks)] == native(IMAGE)


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        (None, {}),
        ({"max_new_tokens": 500, "temperature": 0.7, "top_k": 50}, {}),
        ({"max_new_tokens": 2}, {"max_tokens": 2}),
        ({"generate_kwargs": {"num_beams": 5, "num_return_sequences": 2}}, {"beam_size": 5, "n": 2}),
        ({"generation_parameters": {"do_sample": True}, "seed": 3}, {"temperature": 1, "seed": 3}),
    ],
)
def test_json_parameters_map_to_options(running, native, parameters, options):
    body = {"inputs": TEXT, "parameters": parameters, "options": {"wait_for_model": True}}
    reply = running.http.post("/models/toy", json=body).json()
    assert [one["generated_text"] for one in reply] == native(IMAGE, **options)


@pytest.mark.parametrize(
    ("name", "image", "token", "status", "cause"),
    [
        ("toy", IMAGE, "wrong", 401, "API key"),
        ("owner/blip", IMAGE, "key", 404, "toy, human-annotated"),
        ("toy", b"%PDF-1.7", "key", 415, "PDF"),
        ("toy", bytes(100_001), "key", 413, "100000"),
    ],
    ids=["key", "name", "format", "size"],
)
def test_the_client_understands_errors(running, name, image, token, status, cause):
    with pytest.raises(HfHubHTTPError, match=cause) as raised:
        caption(running, name, image, token)
    assert raised.value.response.status_code == status
    assert cause in raised.value.response.json()["error"]


def test_bad_json_is_explained(running):
    for body, cause in (
        ({}, "no image"),
        ({"inputs": f"{running.url}/page/icon.svg"}, "never fetches"),
        ({"inputs": TEXT, "parameters": [1]}, "parameters must be"),
        ({"images": [TEXT, TEXT]}, "one image"),
    ):
        response = running.http.post("/models/toy", json=body)
        assert response.status_code == 400
        assert cause in response.json()["error"]
