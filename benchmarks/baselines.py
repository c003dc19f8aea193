"""What the service is compared with. Each function returns seconds an image."""

import io
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.arrays import Pixels
from unicap.model.encoders.features import pool_grid
from unicap.model.encoders.onnx_encoder import OnnxImageEncoder
from unicap.model.encoders.store import ClipStore
from unicap.model.encoders.towers import load_image_tower
from unicap.model.network import Prompt
from unicap.model.perception.keywords import KeywordIndex
from unicap.model.runtime.cores import available_cores
from unicap.model.text.tokenizer import END

T = TypeVar("T")

_BEAMS = 3
_BLIP_TOKENS = 12


def blip_base(batches: Sequence[int], device: str, runs: int) -> list[float]:
    """The architecture of Salesforce/blip-image-captioning-base, with random weights. The best run."""
    from transformers import BlipConfig, BlipForConditionalGeneration

    config = BlipConfig(vision_config={"image_size": 384}, text_config={"num_attention_heads": 12})
    model: Any = BlipForConditionalGeneration(config)
    model.to(device, _dtype(device)).eval()

    def seconds(batch: int) -> float:
        pixels, started = torch.randn(batch, 3, 384, 384, dtype=_dtype(device)), time.perf_counter()
        model.generate(
            pixels.to(device), num_beams=_BEAMS, min_new_tokens=_BLIP_TOKENS, max_new_tokens=_BLIP_TOKENS
        ).cpu()
        return (time.perf_counter() - started) / batch

    return [min(seconds(batch) for _ in range(runs)) for batch in batches]


def smolvlm(size: str, files: Sequence[bytes], device: str) -> float:
    """With its real weights, at its fastest: one tile of 512 pixels, and greedy search. The median."""
    from transformers import AutoModelForImageTextToText, AutoProcessor

    name = f"HuggingFaceTB/SmolVLM-{size}-Instruct"
    processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
    model: Any = AutoModelForImageTextToText.from_pretrained(name, dtype=_dtype(device))
    model.to(device)
    request = [{"type": "image"}, {"type": "text", "text": "Describe this image in one short sentence."}]
    prompt = processor.apply_chat_template([{"role": "user", "content": request}], add_generation_prompt=True)

    def caption(data: bytes) -> None:
        inputs = processor(
            text=prompt, images=[Image.open(io.BytesIO(data)).convert("RGB")], return_tensors="pt"
        )
        model.generate(**inputs.to(device, _dtype(device)), do_sample=False, max_new_tokens=30).cpu()

    return statistics.median(_timed(caption, data) for data in files)


def plain_pytorch(bundle: Bundle, images: Sequence[Pixels]) -> float:
    """Our model in fp32, an image at a time, with everything recomputed for each token of each beam."""
    config, tower = bundle.manifest.architecture, load_image_tower(bundle.manifest.clip)
    index = KeywordIndex(bundle.dictionary)

    @torch.inference_mode()
    def caption(pixels: Pixels) -> None:
        grid, vector = tower(torch.tensor(pixels[None]))
        grid, keywords = pool_grid(grid, config.grid_side), index.search(vector.numpy(), config.keywords)[0]
        prompt = Prompt.build(
            [[bundle.tokenizer.encode(one.word) for one in keywords]], [0], config.keyword_tokens
        )
        beams: list[tuple[float, list[int]]] = [(0.0, [])]
        for _ in range(30):
            candidates = [(score, tokens) for score, tokens in beams if END in tokens]
            for score, tokens in (beam for beam in beams if END not in beam[1]):
                values, ids = bundle.network(grid, vector, prompt, torch.tensor([[*tokens, END]]))[-1].topk(
                    _BEAMS
                )
                candidates += [
                    (score + v, [*tokens, i]) for v, i in zip(values.tolist(), ids.tolist(), strict=True)
                ]
            beams = sorted(candidates, reverse=True)[:_BEAMS]

    return statistics.median(_timed(caption, image) for image in images)


def bare_encoder(bundle: Bundle, images: Sequence[Pixels]) -> float:
    """The fast encoder alone, an image a core: no service can beat it."""
    cores = available_cores()
    encoder = OnnxImageEncoder(bundle.manifest.clip, ClipStore(), "fast", threads=1)
    encoder.encode(np.stack(images[:1]))
    with ThreadPoolExecutor(cores) as pool:
        started = time.perf_counter()
        list(pool.map(lambda image: encoder.encode(image[None]), images))
        return (time.perf_counter() - started) / len(images)


def _dtype(device: str) -> torch.dtype:
    return torch.float32 if device == "cpu" else torch.float16


def _timed(work: Callable[[T], None], image: T) -> float:
    started = time.perf_counter()
    work(image)
    return time.perf_counter() - started
