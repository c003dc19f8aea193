import socket

import openai
import pytest

from tests.compat.messages import showing
from tests.toys import STYLES, picture

IMAGE = picture()


@pytest.fixture(scope="module")
def client(running):
    # Strict validation holds every reply to the client's own schema.
    with openai.OpenAI(
        base_url=f"{running.url}/v1", api_key="key", max_retries=0, _strict_response_validation=True
    ) as client:
        yield client


def ask(client, **request):
    return client.chat.completions.create(**{"model": "toy", "messages": [showing(IMAGE)]} | request)


def texts(completion):
    return [choice.message.content for choice in completion.choices]


def test_the_bundle_is_listed_first_and_each_name_picks_a_style(client, native):
    assert [model.id for model in client.models.list()] == ["toy", *STYLES]
    for name, style in zip(["toy", *STYLES], [STYLES[0], *STYLES], strict=True):
        completion = ask(client, model=name)
        assert (completion.model, texts(completion)) == (name, native(IMAGE, style=style))
        assert client.models.retrieve(name).id == name
    assert native(IMAGE, style=STYLES[0]) != native(IMAGE, style=STYLES[1])
    with pytest.raises(openai.NotFoundError, match="web-collected"):
        client.models.retrieve("gpt-4o")


@pytest.mark.parametrize(
    "defaults",
    [
        {"temperature": 0.7, "max_tokens": 4096, "response_format": {"type": "text"}, "tool_choice": "auto"},
        {"temperature": 1, "top_p": 0, "seed": -1, "max_completion_tokens": 100_000},
        {"max_tokens": -1, "n": None, "stop": ["a"], "presence_penalty": 1, "extra_body": {"top_k": 40}},
    ],
)
def test_a_chat_clients_defaults_change_nothing(client, native, defaults):
    assert texts(ask(client, **defaults)) == native(IMAGE)


def test_parameters_that_apply_mean_what_they_do_at_caption(client, native):
    assert texts(ask(client, max_completion_tokens=2)) == native(IMAGE, max_tokens=2) != native(IMAGE)
    assert texts(ask(client, n=3)) == native(IMAGE, n=3)
    wording = {"prefix": "The red", "keyword": "pizza", "avoid": "dog, cat", "neutral": True}
    assert texts(ask(client, extra_body=wording)) == native(IMAGE, **wording)
    assert texts(ask(client, extra_query=wording | {"api-version": "1"})) == native(IMAGE, **wording)
    sampling = {"temperature": 1.5, "top_p": 0.95, "seed": 7}
    sampled = texts(ask(client, **sampling, extra_body={"do_sample": True}))
    assert sampled == native(IMAGE, **sampling) != native(IMAGE)


def test_the_latest_message_with_images_gets_a_line_for_each(client, native):
    messages = [
        {"role": "system", "content": "Answer in French."},
        showing(IMAGE),
        {"role": "assistant", "content": None},
        showing(picture(1), picture(2)),
        {"role": "user", "content": "Go on."},
    ]
    assert texts(ask(client, messages=messages)) == ["\n".join(native(picture(1)) + native(picture(2)))]


def test_a_stream_adds_up_to_the_plain_reply(client, running):
    request = {"model": "toy", "messages": [showing(IMAGE)], "n": 2, "temperature": 1.5, "seed": 0}
    sampled = request | {"extra_body": {"do_sample": True}}
    plain = ask(client, **sampled)
    with client.chat.completions.stream(**sampled, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    assert (texts(streamed), streamed.usage) == (texts(plain), plain.usage)
    assert [choice.finish_reason for choice in streamed.choices] == ["stop", "stop"]
    assert all(chunk.choices for chunk in ask(client, stream=True))
    raw = running.http.post("/v1/chat/completions", json=request | {"stream": True})
    assert raw.headers["content-type"].startswith("text/event-stream")
    assert raw.text.endswith("\n\ndata: [DONE]\n\n")


@pytest.mark.parametrize(
    ("request_", "status", "code", "cause"),
    [
        ({"model": "gpt-4o"}, 404, "not_found", "toy, human-annotated"),
        ({"model": ["toy"]}, 404, "not_found", "toy, human-annotated"),
        ({"messages": "hello"}, 400, "bad_parameter", "list"),
        ({"messages": []}, 400, "bad_parameter", "list"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image"}]}, 3]},
            400,
            "empty_image",
            "image_url",
        ),
        ({"response_format": {"type": "json_object"}}, 400, "bad_parameter", "response_format"),
        ({"response_format": {"type": "json_schema"}, "stream": True}, 400, "bad_parameter", "plain text"),
        ({"tool_choice": "required"}, 400, "bad_parameter", "tool_choice"),
        ({"messages": [showing("data:image/png;base64,!")]}, 400, "malformed_request", "base64"),
        ({"messages": [showing(b"%PDF-1.7")], "stream": True}, 415, "unsupported_image", "PDF"),
        ({"messages": [showing(IMAGE, IMAGE[:40])]}, 400, "damaged_image", "Image 2"),
        ({"messages": [showing(*[IMAGE] * 4)]}, 413, "too_large", "3 images"),
        ({"messages": [showing(bytes(200_000))]}, 413, "too_large", "100000"),
        ({"n": 99}, 400, "bad_parameter", "n:"),
        ({"max_tokens": "many"}, 400, "bad_parameter", "max_tokens"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_client_understands_errors(client, request_, status, code, cause):
    with pytest.raises(openai.APIStatusError) as raised:
        ask(client, **request_)
    error = raised.value
    assert (error.status_code, error.code, error.type) == (status, code, "invalid_request_error")
    assert cause in error.body["message"]


@pytest.mark.parametrize(
    "content", ["What's 1 + 1?", [{"type": "text", "text": "Hi"}]], ids=["litellm", "llm-vision"]
)
def test_a_chat_with_no_image_is_asked_for_one(client, content):
    request = {"messages": [{"role": "user", "content": content}], "max_tokens": 1}
    [text] = texts(ask(client, **request))
    assert "picture" in text
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in ask(client, **request, stream=True)) == text
    )


def as_photoprism(image=IMAGE, **changes):
    part = {
        "type": "input_image",
        "image_url": showing(image)["content"][1]["image_url"]["url"],
        "detail": "low",
    }
    messages = [
        {"role": "system", "type": "message", "content": [{"type": "input_text", "text": "Be brief."}]},
        {
            "role": "user",
            "type": "message",
            "content": [{"type": "input_text", "text": "Describe it."}, part],
        },
    ]
    return {"model": "toy", "input": messages, "max_output_tokens": 512, "temperature": 0.1} | changes


def test_a_response_is_the_caption_plain_or_streamed(client, native):
    plain = client.responses.create(**as_photoprism(text={"format": {"type": "text"}}))
    assert ([plain.output_text], plain.status, len(plain.unicap)) == (native(IMAGE), "completed", 1)
    with client.responses.stream(**as_photoprism()) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert deltas == [stream.get_final_response().output_text] == native(IMAGE)
    short = client.responses.create(**as_photoprism(max_output_tokens=2, model=STYLES[1]))
    assert [short.output_text] == native(IMAGE, max_tokens=2, style=STYLES[1])
    assert "picture" in client.responses.create(model="toy", input="Hello").output_text


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (
            as_photoprism(text={"format": {"type": "json_schema", "name": "labels", "schema": {}}}),
            "text.format",
        ),
        (as_photoprism(IMAGE[:40], stream=True), "is damaged"),
        (
            as_photoprism(input=[{"role": "user", "content": [{"type": "input_image", "file_id": "1"}]}]),
            "data: URL",
        ),
        (as_photoprism(input=3), "input must be"),
    ],
    ids=["labels", "damaged", "file", "number"],
)
def test_a_response_that_cannot_be_given_is_a_400(client, request_, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        client.responses.create(**request_)


def test_a_wrong_key_is_an_authentication_error(client):
    stranger = client.with_options(api_key="wrong")
    for call in (stranger.models.list, lambda: ask(stranger)):
        with pytest.raises(openai.AuthenticationError, match="API key"):
            call()


def test_a_url_is_not_fetched(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(openai.BadRequestError, match="never fetches"):
            ask(client, messages=[showing(f"http://127.0.0.1:{listener.getsockname()[1]}/a.png")])
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
