"""Small random models, and pictures for them."""

import asyncio
import io
from functools import cached_property
from unittest.mock import AsyncMock

import numpy as np
import torch
from PIL import Image, ImageDraw

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.bundle.folder import Bundle, Manifest
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import ClipSpec
from unicap.model.inference import Inference
from unicap.model.network import Architecture, build_network
from unicap.model.pipeline import Pipeline
from unicap.model.runtime.hardware import Hardware
from unicap.model.text.tokenizer import Tokenizer

CPU = torch.device("cpu")
STYLES = ("human-annotated", "web-collected")
WORDS = ("dog", "cat", "toucan", "golden retriever", "beach", "pizza", "man", "woman", "red", "train")
TEXT = "a man and a woman with his her their them person people dog cat on the red beach eating pizza train"
SPEC = ClipSpec(
    name="toy",
    image_size=16,
    resize="squash",
    interpolation="bicubic",
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
    grid_side=4,
    grid_width=12,
    vector_width=8,
)


class ToyEncoder:
    """A fixed random projection of the pixels. `before` is called with each batch."""

    runtime = "toy"

    def __init__(self, before=None):
        generator = torch.Generator().manual_seed(0)
        self.to_grid = torch.randn(48, 12, generator=generator)
        self.to_vector = torch.randn(12, 8, generator=generator)
        self.before = before
        self.batches = []

    def encode(self, pixels):
        self.batches.append(len(pixels))
        if self.before:
            self.before(pixels)
        grid = (torch.tensor(pixels).reshape(-1, 16, 48) / 127.5 - 1) @ self.to_grid
        return ImageFeatures(grid, torch.nn.functional.normalize(grid.mean(1) @ self.to_vector, dim=-1))

    def check(self):
        pass


class ToyTextEncoder:
    def encode(self, texts):
        vectors = np.array(
            [np.random.default_rng(list(text.encode())).standard_normal(8, "f4") for text in texts]
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def toy_bundle(seed=0, **changes):
    torch.manual_seed(seed)
    sizes = {"width": 32, "heads": 2, "decoder_layers": 2, "encoder_layers": 1, "memory_slots": 3}
    architecture = Architecture(**sizes | {"vector_tokens": 2, "copy_keywords": True} | changes)
    tokenizer = Tokenizer().trimmed([TEXT], 600)
    manifest = Manifest(name="toy", architecture=architecture, styles=STYLES, clip=SPEC)
    network = build_network(architecture, manifest.sizes(len(tokenizer))).eval()
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.25 * torch.randn_like(weight)  # So that every input matters.
        network.output_bias[1:513] -= 16  # Whole words, not single bytes.
    vectors = torch.nn.functional.normalize(torch.randn(len(WORDS), 8), dim=-1).numpy()
    return Bundle(manifest, network, tokenizer, Dictionary(WORDS, vectors, np.zeros(8, np.float32)))


def toy_regions():
    return toy_bundle(regions=4, keywords=0, copy_keywords=False)


class WholePipeline(Inference):
    """An `Inference` that can also take a batch on to its replies, with no service and no reader."""

    @cached_property
    def pipeline(self):
        return Pipeline(self.voice)

    def caption(self, pixels, options):
        sights, seconds = self.see(pixels, options)

        async def reply(picture, one, sight):
            return await self.pipeline.caption(
                picture, one, AsyncMock(return_value=sight), AsyncMock(return_value=())
            )

        return [asyncio.run(reply(*one)) for one in zip(pixels, options, sights, strict=True)], seconds


def toy_pipeline(encoder=None, **changes):
    return WholePipeline(toy_bundle(**changes), encoder or ToyEncoder(), Hardware(CPU))


def toy_pixels(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 16, 16, 3), dtype=np.uint8)


def picture(seed=0, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(toy_pixels(1, seed)[0]).save(file, kind)
    return file.getvalue()


def scene(seed):
    """A 320 x 240 JPEG that a real encoder can tell from another seed's."""
    random, file = np.random.default_rng(seed), io.BytesIO()
    image = Image.new("RGB", (320, 240), ["skyblue", "white", "black", "tan"][seed % 4])
    draw = ImageDraw.Draw(image)
    for _ in range(2 + seed):
        x, y, size = random.integers(30, 160, 3).tolist()
        shape = [draw.ellipse, draw.rectangle, draw.line][seed % 3]
        shape((x, y, x + size, y + size), fill=tuple(random.integers(0, 256, 3).tolist()))
    image.save(file, "JPEG", quality=90)
    return file.getvalue()
