"""CLIP's towers in PyTorch: the path for CUDA, and the reference for the others."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from unicap.model.contract.arrays import Floats, Pixels
from unicap.model.encoders.features import ImageFeatures, as_array
from unicap.model.runtime.cuda_graphs import Recording, bucket
from unicap.model.runtime.precision import convert_matrices, products_in

if TYPE_CHECKING:
    from unicap.model.encoders.spec import ClipSpec

_LEAST_COSINE = 0.995
_MOST_RECORDED = 16  # Larger batches keep a GPU busy without a graph.

logger = logging.getLogger(__name__)


class TorchImageEncoder:
    def __init__(self, tower: nn.Module, image_size: int, device: torch.device, dtype: torch.dtype) -> None:
        """`dtype` is that of the matrix products. Norms and the residual stream stay in fp32."""
        self._tower, self._device, self._dtype = tower.to(device), device, dtype
        if dtype != torch.float32 and (cosine := self._agreement(image_size)) < _LEAST_COSINE:
            logger.warning("The encoder in %s has cosine %.3f to fp32, so it runs in fp32.", dtype, cosine)
            self._dtype = torch.float32
        convert_matrices(self._tower, self._dtype)
        self.runtime = f"PyTorch on {device}, {str(self._dtype).removeprefix('torch.')}"
        self._recorded: dict[int, tuple[Tensor, Recording[ImageFeatures]]] = {}
        self._graphed, self._lock = device.type == "cuda", threading.Lock()

    @torch.inference_mode()
    def encode(self, pixels: Pixels) -> ImageFeatures:
        batch, count = self._upload(pixels), len(pixels)
        if not self._graphed or count > _MOST_RECORDED:
            return self._run(batch, self._dtype)
        with self._lock:
            if (size := bucket(count)) not in self._recorded:
                blank = batch.new_zeros(size, *batch.shape[1:])
                self._recorded[size] = (
                    blank,
                    Recording(lambda: self._run(blank, self._dtype), self._device, "encoder"),
                )
            buffer, replay = self._recorded[size]
            buffer[:count] = batch
            features = replay()
            return ImageFeatures(features.grid[:count].clone(), features.vector[:count].clone())

    def through(self, tower: nn.Module) -> "TorchImageEncoder":
        """Run a merging tower over the same weights, at the precision that the plain tower passed.

        It cannot be checked itself: rounding changes which patches merge, which would look like a fault.
        """
        self._tower, self._graphed = tower.to(self._device), False
        return self

    def check(self) -> None:
        """Nothing can go missing in process."""

    def _upload(self, pixels: Pixels) -> Tensor:
        """From pinned memory, a copy to the GPU does not wait for the work that is queued there."""
        staged = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=self._device.type == "cuda")
        staged.numpy()[:] = pixels
        return staged.to(self._device, non_blocking=True)

    def _run(self, pixels: Tensor, dtype: torch.dtype) -> ImageFeatures:
        with torch.inference_mode(), products_in(dtype, self._device):
            return ImageFeatures(*self._tower(pixels))

    def _agreement(self, size: int) -> float:
        """Half precision can go wrong without a NaN, so compare it with fp32 once."""
        blocks = torch.randint(256, (2, 7, 7, 3), generator=torch.Generator().manual_seed(0))
        spread = torch.arange(size) * 7 // size
        pixels = blocks[:, spread][:, :, spread].to(self._device, torch.uint8)
        exact, reduced = (self._run(pixels, dtype).vector for dtype in (torch.float32, self._dtype))
        return float((exact * reduced).sum(dim=-1).nan_to_num(0).min())


class TorchTextEncoder:
    def __init__(
        self, spec: "ClipSpec", folder: Path | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        from unicap.model.encoders.towers import load_text_tower, load_tokenizer

        self._tower, self._tokenize = load_text_tower(spec, folder).to(device), load_tokenizer(spec, folder)
        self._device, self._dtype = device, dtype

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors, [texts, vector_width]."""
        with torch.inference_mode(), products_in(self._dtype, self._device):
            return as_array(self._tower(self._tokenize(texts).to(self._device)))
