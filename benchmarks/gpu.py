"""The CUDA path on random weights, from decoded pixels to token ids: python -m benchmarks.gpu

It needs only torch and timm, so it runs on a machine with no network. The keyword search is a matrix
product here, as in FAISS's flat index.
"""

import argparse
import json
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

import numpy as np
import timm
import torch
from torch import Tensor, nn

from unicap.model.encoders.features import pool_grid
from unicap.model.encoders.torch_encoder import TorchImageEncoder
from unicap.model.network import Architecture, Captioner, Prompt, Sizes
from unicap.model.runtime.cuda_graphs import bucket, decoding_stream
from unicap.model.runtime.precision import convert_matrices, products_in
from unicap.model.search.graphed import GraphedSearch
from unicap.model.search.script import Script
from unicap.model.search.steering import Vocabulary
from unicap.model.text.tokenizer import Tokenizer

_TOKENS = 12  # A typical caption. Random weights would not stop by themselves.
_BEAMS, _STEPS = 3, 31  # The service's defaults.
_WORKERS = 2  # As in the service, one batch's host work overlaps with another's time on the GPU.
_STARTER = Path(__file__).parents[1] / "model" / "starter"
_LISTS = ("vocabulary.txt", "keywords.txt")


class _Tower(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk: Any = timm.create_model("vit_base_patch16_siglip_224", num_classes=0).eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        grid = self.trunk.forward_features((pixels / 127.5 - 1).permute(0, 3, 1, 2))
        return grid.float(), nn.functional.normalize(self.trunk.forward_head(grid).float(), dim=-1)


class _Pieces(list[str]):
    """As much of a tokenizer as steering looks at. No token may end a caption early."""

    @property
    def pieces(self) -> list[str]:
        return self

    def whole_word(self, word: str) -> None:
        return None

    def ends_word(self, token: int) -> bool:
        return False


class _RandomStarter:
    """The starter's shapes, with random weights."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.dtype = device, torch.float16 if device.type == "cuda" else torch.float32
        self.config = Architecture(**json.loads((_STARTER / "manifest.json").read_text())["architecture"])
        pieces, words = ((_STARTER / name).read_bytes().split(b"\n")[:-1] for name in _LISTS)
        self.network = Captioner(self.config, Sizes(768, 768, len(pieces), 2)).to(device).eval()
        convert_matrices(self.network, self.dtype)
        self.encoder = TorchImageEncoder(_Tower(), 224, device, self.dtype)
        self.dictionary = torch.randn(768, len(words), device=device)
        self.stream = decoding_stream(device)
        self.vocabulary = Vocabulary(cast(Tokenizer, _Pieces([""] * len(pieces))), 0.0, device)

    def job(self, batch: int) -> Callable[[], float]:
        """Captions one batch, and returns the seconds that it took."""
        config, lock = self.config, threading.Lock()
        pixels = np.random.default_rng(0).integers(0, 256, (batch, 224, 224, 3), dtype=np.uint8)
        patches = (config.grid_side or 14) ** 2
        with torch.inference_mode(), products_in(self.dtype, self.device):
            search = GraphedSearch(
                self.network, self.vocabulary, (bucket(batch), _BEAMS, _STEPS), patches, self.dtype
            )

        @torch.inference_mode()
        def caption() -> float:
            started = time.perf_counter()
            features = self.encoder.encode(pixels)
            vectors = features.vector.cpu()
            with torch.cuda.stream(self.stream):
                found = (vectors.to(self.device) @ self.dictionary).topk(config.keywords).indices.tolist()
                spellings = [[[1 + word % 999, 1 + word // 999] for word in words] for words in found]
                prompt = Prompt.build(spellings, [0] * batch, config.keyword_tokens).to(self.device)
                grid = pool_grid(features.grid, config.grid_side)
                with lock, products_in(self.dtype, self.device):
                    search.run(grid, features.vector, prompt, [Script(_BEAMS, _TOKENS)] * batch)
            return time.perf_counter() - started

        return caption


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32, 128, 256, 512])
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    starter = _RandomStarter(torch.device(arguments.device))
    print(
        torch.cuda.get_device_name() if starter.device.type == "cuda" else "CPU", "-", starter.encoder.runtime
    )
    for batch in arguments.batches:
        job = starter.job(batch)
        job()  # Records the encoder's graph.
        alone = statistics.median(job() for _ in range(arguments.repeats))
        with ThreadPoolExecutor(_WORKERS) as pool:
            started = time.perf_counter()
            for run in [pool.submit(job) for _ in range(_WORKERS * arguments.repeats)]:
                run.result()
            rate = batch * _WORKERS * arguments.repeats / (time.perf_counter() - started)
        print(f"Batch {batch}: {1000 * alone:.1f} ms alone; {rate:.0f} captions/s with {_WORKERS} workers")


if __name__ == "__main__":
    main()
