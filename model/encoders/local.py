"""The encoders that run in this process: PyTorch on a GPU, ONNX Runtime on a CPU."""

from unicap.model.encoders.onnx_encoder import OnnxImageEncoder, OnnxTextEncoder
from unicap.model.encoders.spec import ClipSpec, ImageEncoder, TextEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.torch_encoder import TorchImageEncoder, TorchTextEncoder
from unicap.model.encoders.towers import load_image_tower
from unicap.model.runtime.hardware import Hardware


def local_encoder(spec: ClipSpec, store: ClipStore, hardware: Hardware) -> ImageEncoder:
    if hardware.on_gpu:
        tower = load_image_tower(spec, store.clip_dir)
        return TorchImageEncoder(tower, spec.image_size, hardware.device, hardware.dtype)
    return OnnxImageEncoder(
        spec, store, hardware.precision, hardware.threads, hardware.callers, hardware.load
    )


def local_text_encoder(spec: ClipSpec, store: ClipStore, hardware: Hardware) -> TextEncoder:
    if hardware.on_gpu:
        return TorchTextEncoder(spec, store.clip_dir, hardware.device, hardware.dtype)
    return OnnxTextEncoder(spec, store, hardware.precision, hardware.threads)
