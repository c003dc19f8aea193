"""The JSON and the server-sent events of OpenAI's API."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field


class Message(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None


class Choice(BaseModel):
    index: int
    message: Message
    finish_reason: Literal["stop"] = "stop"
    logprobs: None = None


class Usage(BaseModel):
    """Words stand in for tokens. Some clients refuse a reply that has no usage."""

    prompt_tokens: int = 0
    completion_tokens: int
    total_tokens: int


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: Usage
    unicap: list[dict[str, Any]] = Field(
        description="For each image, /caption's other findings, such as `tags`, `review` and `written_by`."
    )


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "unicap"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


def events(completion: Completion, with_usage: bool) -> Iterator[str]:
    """Beam search knows no word until it knows them all, so each choice's text is one chunk."""
    head = completion.model_dump(include={"id", "created", "model"}) | {"object": "chat.completion.chunk"}

    def event(choices: Sequence[object], usage: object = None, **more: object) -> str:
        chunk = head | {"choices": choices} | more | ({"usage": usage} if with_usage else {})
        return f"data: {json.dumps(chunk)}\n\n"

    for choice in completion.choices:
        for delta, reason in (
            ({"role": "assistant", "content": ""}, None),
            ({"content": choice.message.content}, None),
            ({}, choice.finish_reason),
        ):
            part = {"index": choice.index, "delta": delta, "logprobs": None, "finish_reason": reason}
            ends = reason and choice is completion.choices[-1]
            yield event([part], unicap=completion.unicap) if ends else event([part])
    if with_usage:
        yield event([], completion.usage.model_dump())
    yield "data: [DONE]\n\n"
