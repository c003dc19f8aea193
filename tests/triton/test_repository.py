from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
import typer
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as pb
from typer.testing import CliRunner

from tests.triton.conftest import AS_EXPORTED
from unicap.model.bundle.folder import Manifest
from unicap.model.contract.errors import BundleError, EncoderError
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.triton.configs import FINGERPRINT, Serving, model_version
from unicap.model.encoders.triton.repository import export_repository
from unicap.model.network import Architecture
from unicap.service.commands.export import export

TYPES = {
    onnx.TensorProto.UINT8: pb.TYPE_UINT8,
    onnx.TensorProto.INT64: pb.TYPE_INT64,
    onnx.TensorProto.FLOAT: pb.TYPE_FP32,
    onnx.TensorProto.FLOAT16: pb.TYPE_FP16,
}


def read_config(path):
    return text_format.Parse(path.read_text(), pb.ModelConfig())


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def unicap_export(*arguments, **variables):
    app = typer.Typer()
    app.command()(export)
    return CliRunner().invoke(app, list(map(str, arguments)), env=variables)


@pytest.mark.parametrize("model", ["clip_image", "clip_text"])
@pytest.mark.parametrize(
    ("path", "backend", "kind", "served", "graph"),
    [
        ("config.pbtxt", "onnxruntime", "KIND_CPU", "exact.onnx", "exact.onnx"),
        ("configs/gpu.pbtxt", "onnxruntime", "KIND_GPU", "exact.onnx", "exact.onnx"),
        ("configs/tensorrt.pbtxt", "tensorrt", "KIND_GPU", "model.plan", "half.onnx"),
    ],
)
def test_config_describes_its_graph(tiny_export, tiny_spec, model, path, backend, kind, served, graph):
    config = read_config(tiny_export / model / path)
    found = onnx.load(tiny_export / model / model_version(tiny_spec) / graph).graph

    for ports, values in ((config.input, found.input), (config.output, found.output)):
        assert [port.name for port in ports] == [value.name for value in values]
        for port, value in zip(ports, values, strict=True):
            batch, *item = value.type.tensor_type.shape.dim
            assert batch.dim_param
            assert list(port.dims) == [dimension.dim_value for dimension in item]
            assert port.data_type == TYPES[value.type.tensor_type.elem_type]
    assert (config.name, config.backend, config.default_model_filename) == (model, backend, served)
    assert [pb.ModelInstanceGroup.Kind.Name(group.kind) for group in config.instance_group] == [kind]
    assert config.dynamic_batching.default_queue_policy.max_queue_size == 64
    assert config.parameters[FINGERPRINT].string_value == tiny_spec.fingerprint
    assert [warmup.batch_size for warmup in config.model_warmup] == ([1] if kind == "KIND_CPU" else [1, 4])
    for warmup in config.model_warmup:
        assert {name: port.dims for name, port in warmup.inputs.items()} == {
            p.name: p.dims for p in config.input
        }


def test_second_export_writes_nothing_and_needs_no_graphs(tiny_repository, tiny_spec, tmp_path):
    before = snapshot(tiny_repository)
    no_weights = ClipStore(tmp_path / "cache", tmp_path / "absent")
    assert not export_repository(tiny_repository, tiny_spec, no_weights, AS_EXPORTED)
    assert snapshot(tiny_repository) == before


def test_replicas_that_export_at_once_write_once(tiny_spec, tiny_store, tiny_export, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        arguments = (tmp_path, tiny_spec, tiny_store, Serving(cpu_only=True))
        exports = [pool.submit(export_repository, *arguments) for _ in range(3)]
    assert sorted(export.result() for export in exports) == [False, False, True]


def test_damaged_model_is_written_again(tiny_repository, tiny_spec, tiny_store):
    graph = tiny_repository / "clip_text" / model_version(tiny_spec) / "half.onnx"
    whole = graph.read_bytes()
    graph.write_bytes(whole[:100])
    assert export_repository(tiny_repository, tiny_spec, tiny_store, AS_EXPORTED)
    assert graph.read_bytes() == whole


def test_new_settings_replace_the_models_and_keep_their_neighbours(tiny_repository, tiny_spec, tiny_store):
    (tiny_repository / "detector").mkdir()
    (tiny_repository / "detector" / "config.pbtxt").write_text("theirs")
    (tiny_repository / ".clip_image.killed" / "new").mkdir(parents=True)
    version = tiny_repository / "clip_image" / model_version(tiny_spec)
    (version / "model.plan").write_bytes(b"an engine for the old settings")

    assert export_repository(tiny_repository, tiny_spec, tiny_store, Serving(cpu_only=True))

    assert [path.name for path in version.iterdir()] == ["exact.onnx"]
    assert (tiny_repository / "detector" / "config.pbtxt").read_text() == "theirs"
    folders = {path.name for path in tiny_repository.iterdir() if path.is_dir()}
    assert folders == {"clip_image", "clip_text", "detector"}


@pytest.mark.parametrize(
    "name", ["clip_text/configs/mine.pbtxt", "clip_image/unicap.json", "build_engines.py"]
)
def test_foreign_file_stops_the_export(tiny_repository, tiny_spec, tiny_store, name):
    (tiny_repository / name).write_text("theirs")
    before = snapshot(tiny_repository)
    with pytest.raises(EncoderError, match="which unicap did not write"):
        export_repository(tiny_repository, tiny_spec, tiny_store, Serving())
    assert snapshot(tiny_repository) == before


def test_failure_in_the_second_model_replaces_neither(tiny_repository, tiny_spec, tiny_store):
    class FillsTheDisk(ClipStore):
        def variant(self, spec, tower, variant):
            if tower == "text":
                raise OSError(28, "No space left on device")
            return tiny_store.variant(spec, tower, variant)

    before = snapshot(tiny_repository)
    with pytest.raises(EncoderError, match="No space left"):
        export_repository(tiny_repository, tiny_spec, FillsTheDisk(), Serving())
    assert snapshot(tiny_repository) == before


@pytest.mark.usefixtures("tiny_export")
def test_command_reads_flags_and_variables(tiny_spec, tiny_store, tmp_path):
    manifest = Manifest(
        name="tiny", architecture=Architecture(grid_side=2), styles=("plain",), clip=tiny_spec
    )
    (tmp_path / "manifest.json").write_text(manifest.model_dump_json())
    out = tmp_path / "new" / "repository"
    arguments = (out, "--cpu-only", "--precision", "exact", "--triton-batch", 3, "--triton-threads", 2)
    variables = {
        "UNICAP_MODEL": str(tmp_path),
        "UNICAP_CACHE_DIR": str(tiny_store.cache_dir),
        "UNICAP_TRITON_QUEUE": "5",
    }

    assert "Wrote tiny-vit" in unicap_export(*arguments, **variables).output
    assert "is up to date" in unicap_export(*arguments, **variables).output

    config = read_config(out / "clip_image" / "config.pbtxt")
    assert (config.max_batch_size, config.dynamic_batching.default_queue_policy.max_queue_size) == (3, 5)
    assert [port.name for port in config.output] == ["grid", "vector", "grid_2x2"]
    assert config.parameters["intra_op_thread_count"].string_value == "2"
    assert sorted(path.name for path in out.rglob("*.pbtxt")) == ["config.pbtxt"] * 2


def test_command_without_a_bundle_writes_nothing(tmp_path):
    assert isinstance(unicap_export(tmp_path / "out", "--model", tmp_path).exception, BundleError)
    assert not (tmp_path / "out").exists()
