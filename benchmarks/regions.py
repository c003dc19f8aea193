"""How well captions follow their regions: python -m benchmarks.regions DATA"""

import gzip
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import torch
import typer
from PIL import Image

from benchmarks.features import Eyes
from unicap.model.bundle.folder import REGIONS, STARTER, load_bundle
from unicap.model.contract.boxes import Box
from unicap.model.contract.options import Options
from unicap.model.inference import Inference
from unicap.model.regions.describer import Describer
from unicap.train.evaluation.metrics.cider import CiderD, corpus_cider
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.evaluation.references import BenchmarkImage, read_references
from unicap.train.regions.chunks import chunked, plain
from unicap.train.sources import Sample, Source, read_source

_HALVES = ((0.0, 0.0, 0.5, 1.0), (0.5, 0.0, 1.0, 1.0))


def main(data: Path, photos: int = 400, pairs: int = 100) -> None:
    eyes = Eyes()
    torch.set_num_threads(1)
    describer = Describer(load_bundle(REGIONS), eyes.encoder, eyes.hardware.device)
    _follow_references(data / "flickr8k", photos, eyes, describer)
    items = read_references(data / "coco" / "test.json")
    cider = CiderD([tokenize(text) for text in item.references] for item in items)

    def both_halves_right(pair: tuple[BenchmarkImage, BenchmarkImage]) -> bool:
        wide = np.hstack([eyes.pixels(data / "coco" / "test" / (item.file_name or "")) for item in pair])
        pixels = np.asarray(Image.fromarray(wide).resize((len(wide), len(wide))))
        for side, box in enumerate(_HALVES):
            words = tokenize(
                describer.describe(describer.encode(pixels, (box,)), Options(region=(box,))).beams[0].caption
            )
            scores = [cider.score(words, [tokenize(text) for text in item.references]) for item in pair]
            if scores[side] <= scores[1 - side]:
                return False
        return True

    Random(0).shuffle(items)
    results = eyes.map(both_halves_right, list(zip(items[::2], items[1::2], strict=False))[:pairs])
    print(f"Side by side: both halves right in {100 * fmean(results):.1f}% of {len(results)} pairs")


def _follow_references(folder: Path, photos: int, eyes: Eyes, describer: Describer) -> None:
    """Each photo's first reference gives the regions, and is what the captions are scored against."""
    source = Source(
        path=folder / "entities.jsonl.gz", images=folder / "test", format="entities", split="test"
    )
    samples = [one for one in read_source(source) if isinstance(one, Sample)][:photos]
    free = Inference(load_bundle(STARTER), eyes.encoder, eyes.hardware)

    def caption(sample: Sample) -> tuple[dict[str, str], list[float]]:
        pixels = eyes.pixels(Path(str(sample.image)))
        boxes = chunked(sample.captions[0], describer.most_regions).boxes
        vectors = describer.encode(pixels, boxes)
        orders = {
            "given order": boxes,
            "learned order": describer.sort(vectors, boxes),
            "random order": tuple(Random(sample.captions[0]).sample(boxes, len(boxes))),
        }
        written = {
            order: describer.describe(vectors, Options().model_copy(update={"region": order}))
            .beams[0]
            .caption
            for order in set(orders.values())
        }
        texts = {name: written[order] for name, order in orders.items()}
        for name, options in (("no regions", Options()), ("no regions, beam 8", Options(beam_size=8))):
            texts[name] = free.see(pixels[None], [options])[0][0].decoding.beams[0].caption
        return texts, [_pairs_in_order(boxes, orders[name]) for name in ("learned order", "random order")]

    results, references = eyes.map(caption, samples), [plain(sample.captions[0]) for sample in samples]
    # A noun is any word that ends a phrase in the data set.
    nouns = set(re.findall(r"(\w+)\]", gzip.decompress(source.path.read_bytes()).decode().lower()))
    for name in results[0][0]:
        texts = [own[name] for own, _ in results]
        lists = [
            [[w for w in tokenize(text) if w in nouns] for text in pair]
            for pair in zip(texts, references, strict=True)
        ]
        cider = corpus_cider(texts, [[reference] for reference in references])
        print(f"{name}: CIDEr {cider:.1f}, noun alignment {fmean(_alignment(*pair) for pair in lists):.3f}")
    learned, random = 100 * np.nanmean([shares for _, shares in results], axis=0)
    print(f"Pairs of regions in the reference's order: learned {learned:.1f}%, random {random:.1f}%")


def _pairs_in_order(wanted: Sequence[Box], found: Sequence[Box]) -> float:
    kept = [found.index(a) < found.index(b) for a, b in itertools.combinations(dict.fromkeys(wanted), 2)]
    return fmean(kept) if kept else float("nan")


def _alignment(first: list[str], second: list[str]) -> float:
    """The most nouns that match in order, over the longer list's length."""
    row = [0] * (len(second) + 1)
    for word in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(max(above[at] + (word == other), above[at + 1], row[-1]))
    return row[-1] / max(len(first), len(second), 1)


if __name__ == "__main__":
    typer.run(main)
