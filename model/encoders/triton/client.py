"""CLIP's towers on a Triton server, over gRPC."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tritonclient.grpc import (
    InferenceServerClient,
    InferenceServerException,
    InferInput,
    InferRequestedOutput,
)

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.contract.errors import EncoderBusyError, EncoderError, EncoderUnavailableError
from unicap.model.encoders.features import ImageFeatures, pool_grid
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.towers import load_tokenizer
from unicap.model.encoders.triton.configs import (
    ENCODER,
    FINGERPRINT,
    RUNTIME,
    WEIGHTS,
    model_name,
    model_version,
    pooled_output,
)

_CHECK_SECONDS = 2.0

# Triton gives these the same status as a server that is down; only the words differ.
_BUSY_MESSAGES = ("exceeds maximum queue size", "request timeout expired")

_CHANNEL_OPTIONS = (
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default gRPC waits up to two minutes to reconnect, and 30 s to look for a new address.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # Keep-alive drops the connection to a host that has vanished. Triton forbids more frequent pings.
    ("grpc.keepalive_time_ms", 360_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.lb_policy_name", "round_robin"),  # A name with several addresses is several replicas.
    ("grpc.enable_http_proxy", 0),  # A proxy that is set for the model hub is not the way to Triton.
)


@dataclass(frozen=True)
class _Served:
    runtime: str
    max_batch_size: int
    outputs: frozenset[str]


class _TritonModel:
    """Connects on first use. `timeout` is the most seconds that one `encode` waits for its features."""

    _model: str
    _input: tuple[str, str]  # The tensor's name and its type.

    def __init__(self, url: str, spec: ClipSpec, timeout: float) -> None:
        if url.startswith(("http://", "https://", "grpc://")):
            raise EncoderError(f"Give Triton's gRPC address as HOST:PORT, such as localhost:8001, not {url}.")
        self._url, self._spec, self._timeout = url, spec, timeout
        self._version = model_version(spec)
        self._client = self._new_client()
        self._served: _Served | None = None

    @property
    def runtime(self) -> str:
        return f"Triton, {self._served.runtime}" if self._served else "Triton"

    def check(self) -> None:
        self._ask_what_is_served()

    def _infer(self, items: np.ndarray, outputs: Sequence[str]) -> list[Floats]:
        """Each output for all the items, which are sent in batches that Triton takes."""
        deadline, size = time.monotonic() + self._timeout, self._known().max_batch_size
        try:
            parts = [
                self._request(items[start : start + size], outputs, deadline)
                for start in range(0, len(items), size)
            ]
        except InferenceServerException as error:
            if any(words in _message(error).lower() for words in _BUSY_MESSAGES):
                raise EncoderBusyError("Triton's queue is full. Try again shortly.") from error
            if error.status() == "StatusCode.DEADLINE_EXCEEDED":
                raise EncoderUnavailableError(
                    f"Triton at {self._url} gave no answer within {self._timeout:g} s. Try again shortly."
                ) from error
            # The server may have been replaced. Its config then explains more, and suits the next request.
            self._served = None
            self._known()
            raise EncoderUnavailableError(
                f"Triton at {self._url} failed: {_message(error)}. Try again, and see Triton's log."
            ) from error
        return [np.concatenate(output, dtype=np.float32) for output in zip(*parts, strict=True)]

    def close(self) -> None:
        self._client.close()

    def _new_client(self) -> Any:
        return InferenceServerClient(self._url, channel_args=list(_CHANNEL_OPTIONS))

    def _request(self, items: np.ndarray, outputs: Sequence[str], deadline: float) -> list[Any]:
        name, kind = self._input
        given = InferInput(name, list(items.shape), kind).set_data_from_numpy(items)
        wanted = [InferRequestedOutput(output) for output in outputs]
        seconds = max(deadline - time.monotonic(), 0.001)
        result = self._client.infer(self._model, [given], self._version, wanted, client_timeout=seconds)
        return [result.as_numpy(output) for output in outputs]

    def _known(self) -> _Served:
        """To a request, a server with the wrong encoder is as good as none."""
        try:
            return self._served or self._ask_what_is_served()
        except EncoderError as error:
            raise EncoderUnavailableError(str(error)) from error

    def _ask_what_is_served(self) -> _Served:
        seconds = min(self._timeout, _CHECK_SECONDS)
        try:
            if not self._client.is_model_ready(self._model, client_timeout=seconds):
                raise self._not_ready()
            config = self._client.get_model_config(self._model, client_timeout=seconds).config
        except InferenceServerException as error:
            if error.status() == "StatusCode.NOT_FOUND":
                raise self._not_ready() from error
            if error.status() == "StatusCode.UNAVAILABLE":
                # After a failed look-up, as of a headless Service with no ready pod, a channel waits up to
                # two minutes for the next, whatever its options. The old one closes when its calls end.
                self._client = self._new_client()
            raise EncoderUnavailableError(
                f"Cannot reach Triton at {self._url}: {_message(error)}. "
                "Check that it runs, and that this is its gRPC port."
            ) from error
        found = {key: value.string_value for key, value in config.parameters.items()}
        if found.get(FINGERPRINT) != self._spec.fingerprint:
            raise EncoderError(
                f"Triton at {self._url} serves {found.get(ENCODER, 'an unknown encoder')} "
                f"[{found.get(FINGERPRINT, 'no fingerprint')}], and the bundle needs {self._spec.label} "
                f"[{self._spec.fingerprint}]. Run `unicap export` with this bundle and restart Triton."
            )
        if self._spec.weights and found.get(WEIGHTS, self._spec.weights) != self._spec.weights:
            raise EncoderError(
                f"Triton at {self._url} serves other weights of {self._spec.label} than the bundle was "
                "trained with. Run `unicap export` with this bundle and restart Triton."
            )
        runtime, outputs = found.get(RUNTIME, config.backend), frozenset(port.name for port in config.output)
        served = self._served = _Served(runtime, max(config.max_batch_size, 1), outputs)
        return served

    def _not_ready(self) -> EncoderUnavailableError:
        return EncoderUnavailableError(
            f"Triton at {self._url} has no model {self._model} ready. Wait for it to load, and check that "
            "its repository is the one that `unicap export` wrote."
        )


class TritonImageEncoder(_TritonModel):
    """With `grid_side` the grid comes pooled: by Triton and in fp16, if its repository has that output."""

    _model, _input = model_name("image"), ("pixels", "UINT8")

    def __init__(self, url: str, spec: ClipSpec, timeout: float, grid_side: int | None = None) -> None:
        super().__init__(url, spec, timeout)
        self._side = grid_side

    def encode(self, pixels: Pixels) -> ImageFeatures:
        if self._side and (pooled := pooled_output(self._side)) in self._known().outputs:
            return ImageFeatures(*map(torch.from_numpy, self._infer(pixels, [pooled, "vector"])))
        grid, vector = map(torch.from_numpy, self._infer(pixels, ["grid", "vector"]))
        return ImageFeatures(pool_grid(grid, self._side), vector)


class TritonTextEncoder(_TritonModel):
    """Only the tokenizer runs here. It comes from `clip_dir`, or else the model hub."""

    _model, _input = model_name("text"), ("tokens", "INT64")

    def __init__(self, url: str, spec: ClipSpec, timeout: float, clip_dir: Path | None = None) -> None:
        self._tokenize = load_tokenizer(spec, clip_dir)
        super().__init__(url, spec, timeout)

    def encode(self, texts: Sequence[str]) -> Floats:
        return self._infer(self._tokenize(texts).numpy(), ["vector"])[0]


def _message(error: InferenceServerException) -> str:
    return str(error.message() or error.status()).rstrip(".")
