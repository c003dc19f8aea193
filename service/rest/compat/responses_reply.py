"""The JSON and the server-sent events of OpenAI's Responses API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from unicap.service.rest.compat.chat_reply import Completion


def as_response(completion: Completion) -> dict[str, Any]:
    """This API has no choices, so only the best is given."""
    text = completion.choices[0].message.content
    words = len(text.split())
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "status": "completed"}
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": completion.created,
        "model": completion.model,
        "status": "completed",
        "error": None,
        "output": [message | {"content": [{"type": "output_text", "text": text, "annotations": []}]}],
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "usage": {
            "input_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": words,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": words,
        },
        "unicap": completion.unicap,
    }


def response_events(response: dict[str, Any]) -> Iterator[str]:
    (message,) = response["output"]
    (part,) = message["content"]
    begun: dict[str, Any] = response | {"status": "in_progress", "output": [], "usage": None, "unicap": []}
    place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    steps: dict[str, dict[str, Any]] = {
        "created": {"response": begun},
        "in_progress": {"response": begun},
        "output_item.added": {"output_index": 0, "item": message | {"status": "in_progress", "content": []}},
        "content_part.added": place | {"part": part | {"text": ""}},
        "output_text.delta": place | {"delta": part["text"], "logprobs": []},
        "output_text.done": place | {"text": part["text"], "logprobs": []},
        "content_part.done": place | {"part": part},
        "output_item.done": {"output_index": 0, "item": message},
        "completed": {"response": response},
    }
    for number, (step, fields) in enumerate(steps.items()):
        event = {"type": f"response.{step}", "sequence_number": number} | fields
        yield f"event: response.{step}\ndata: {json.dumps(event)}\n\n"
