"""Triton's model configs: one for each tower on each kind of hardware."""

from dataclasses import dataclass
from typing import Literal

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as pb

from unicap.model.contract.arrays import Precision
from unicap.model.encoders.spec import ClipSpec, Tower, Variant
from unicap.model.encoders.triton.build_engines import PLAN

Target = Literal["cpu", "gpu", "tensorrt"]

_QUEUE_SECONDS = 30

# Keys of a config's `parameters`, which the client reads.
FINGERPRINT = "unicap_fingerprint"
ENCODER = "unicap_encoder"
RUNTIME = "unicap_runtime"
WEIGHTS = "unicap_weights"


@dataclass(frozen=True)
class Serving:
    precision: Precision = "fast"  # On the CPU.
    cpu_only: bool = False
    max_batch_size: int = 16
    max_queue_size: int = 64  # In requests, each of up to `max_batch_size` items.
    threads: int | None = None  # On the CPU; ONNX Runtime's own choice is every core of the host.
    grid_side: int | None = None  # Of the pooled grid, if there is to be one.

    def variants(self, spec: ClipSpec) -> dict[Target, Variant]:
        cpu: dict[Target, Variant] = {"cpu": spec.available(self.precision)}
        return cpu if self.cpu_only else {**cpu, "gpu": "exact", "tensorrt": "half"}


def model_name(tower: Tower) -> str:
    return f"clip_{tower}"


def model_version(spec: ClipSpec) -> str:
    """A number that follows from the encoder.

    Every request names it, so a server with another encoder refuses the request itself. A check made
    beforehand could have gone to another replica, or to the same one before a restart.
    """
    return str(1 + int(spec.fingerprint, 16) % 10**9)


def pooled_output(side: int) -> str:
    """The side is in the name, so that a replica that pools to another one refuses the request."""
    return f"grid_{side}x{side}"


def config_path(target: Target) -> str:
    """Where `--model-config-name` looks. With no name Triton gets the config that runs anywhere."""
    return "config.pbtxt" if target == "cpu" else f"configs/{target}.pbtxt"


def graph_name(variant: Variant) -> str:
    return f"{variant}.onnx"


def config_text(spec: ClipSpec, tower: Tower, item: list[int], target: Target, serving: Serving) -> str:
    """`item` is the shape of one item of the input."""
    variant = serving.variants(spec)[target]
    config = pb.ModelConfig(name=model_name(tower), max_batch_size=serving.max_batch_size)
    if tower == "image":
        source = config.input.add(name="pixels", data_type=pb.TYPE_UINT8, dims=item)
        config.output.add(name="grid", data_type=pb.TYPE_FP32, dims=[spec.grid_side**2, spec.grid_width])
    else:
        source = config.input.add(name="tokens", data_type=pb.TYPE_INT64, dims=item)
    config.output.add(name="vector", data_type=pb.TYPE_FP32, dims=[spec.vector_width])
    if tower == "image" and (side := serving.grid_side):
        config.output.add(name=pooled_output(side), data_type=pb.TYPE_FP16, dims=[side**2, spec.grid_width])

    if target == "tensorrt":
        config.backend, config.default_model_filename, runtime = "tensorrt", PLAN, "TensorRT"
    else:
        config.backend, config.default_model_filename = "onnxruntime", graph_name(variant)
        runtime = f"ONNX Runtime on {target.upper()}"
    kind = pb.ModelInstanceGroup.KIND_CPU if target == "cpu" else pb.ModelInstanceGroup.KIND_GPU
    config.instance_group.add(kind=kind, count=1)

    # No queue delay: a batch is whatever gathered while the last one ran, so a lone request never waits.
    queue = config.dynamic_batching.default_queue_policy
    queue.max_queue_size = serving.max_queue_size
    queue.default_timeout_microseconds = _QUEUE_SECONDS * 10**6

    # On a GPU the largest batch claims its memory before the model is ready; on a CPU it only takes long.
    for size in sorted({1, 1 if target == "cpu" else serving.max_batch_size}):
        zeros = pb.ModelWarmup.Input(data_type=source.data_type, dims=item, zero_data=True)
        config.model_warmup.add(name=f"batch of {size}", batch_size=size, inputs={source.name: zeros})

    parameters = {FINGERPRINT: spec.fingerprint, ENCODER: spec.label, RUNTIME: f"{runtime}, {variant}"}
    if spec.weights:
        parameters[WEIGHTS] = spec.weights
    if target == "cpu" and serving.threads:
        parameters["intra_op_thread_count"] = str(serving.threads)
    for key, value in parameters.items():
        config.parameters[key].string_value = value
    text: str = text_format.MessageToString(config, use_short_repeated_primitives=True)
    return text
