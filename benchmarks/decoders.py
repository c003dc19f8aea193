"""The plain and the meshed decoder on one core, with random weights: python -m benchmarks.decoders"""

import statistics
import time
from dataclasses import replace

import torch

from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.network import CachedDecoder, Captioner, Prompt
from unicap.model.network.packed import pack_matrices
from unicap.model.search.beam import BeamSearch
from unicap.model.search.script import Script
from unicap.model.text.tokenizer import END

_TOKENS, _BEAMS, _REPEATS = 12, 3, 9


@torch.inference_mode()
def main() -> None:
    torch.set_num_threads(1)
    starter = load_bundle(STARTER).network
    for meshed in (False, True):
        network = Captioner(replace(starter.config, encoder_layers=3, meshed=meshed), starter.sizes).eval()
        size = sum(weight.numel() for weight in network.parameters())
        network.output_bias[END] = -1e4  # Every caption runs to the limit.
        pack_matrices(network)
        one, eight = (
            statistics.median(_seconds(network, batch) for _ in range(_REPEATS)) for batch in (1, 8)
        )
        print(
            f"meshed = {meshed}: {size / 1e6:.1f}M; {1000 * one:.0f} ms alone, {125 * eight:.0f} ms each in 8"
        )


def _seconds(network: Captioner, batch: int) -> float:
    config, sizes, started = network.config, network.sizes, time.perf_counter()
    grid = torch.randn(batch, (config.grid_side or 14) ** 2, sizes.grid_width)
    prompt = Prompt.build([[[1, 2]] * config.keywords] * batch, [0] * batch, config.keyword_tokens)
    decoder = CachedDecoder(network, batch, _BEAMS, _TOKENS + 1)
    decoder.start(grid, torch.randn(batch, sizes.vector_width), prompt)
    search = BeamSearch(decoder, (batch, _BEAMS, _TOKENS + 1), grid.device)
    search.start([Script(_BEAMS, _TOKENS)] * batch)
    search.run()
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
