"""Each style on every style's held-out references, and faults: python -m benchmarks.styles DATA BULK"""

import itertools
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
import typer
from transformers import pipeline as load_classifier

from benchmarks.features import Eyes
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.options import Options
from unicap.model.contract.sight import Decoding
from unicap.model.perception.keywords import KeywordIndex
from unicap.model.search.generator import Generator
from unicap.train.data.filters import dangles, stutters
from unicap.train.evaluation.metrics.cider import CiderD, corpus_cider
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.sources import Sample, Source, read_source

_SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_TRAINED_DISHES = 5000  # The starter's recipe reads this many.


def main(data: Path, bulk: Path, photos: int = 300) -> None:
    eyes, bundle, flickr = Eyes(), load_bundle(STARTER), data / "flickr8k"
    generator, index = (
        Generator(bundle, quantized=not eyes.hardware.on_gpu),
        KeywordIndex(bundle.dictionary, margin=bundle.manifest.naming_margin),
    )
    torch.set_num_threads(1)
    sources = {
        "human-annotated": Source(path=data / "coco" / "test.json"),
        "web-collected": Source(path=bulk / "dishes"),
    }
    for style in ("humorous", "romantic"):
        where = {"style": style, "split": "test"}
        sources[style] = Source(path=flickr / "flickrstyle.jsonl.gz", images=bulk / "flickr8k", where=where)
    held_out = {}
    for name, source in sources.items():
        start = _TRAINED_DISHES if name == "web-collected" else 0
        good = (one for one in read_source(source) if isinstance(one, Sample))
        held_out[name] = list(itertools.islice(good, start, start + photos))

    def caption(path: Path) -> dict[str, Decoding]:
        features, styles = eyes.features(path), bundle.manifest.styles
        keywords = index.search(features.vector.cpu().numpy(), bundle.manifest.architecture.keywords)
        repeated = type(features)(
            features.grid.expand(len(styles), -1, -1), features.vector.expand(len(styles), -1)
        )
        options = [Options(style=style) for style in styles]
        return {one.style: one for one in generator.generate(repeated, keywords * len(styles), options)}

    paths = sorted({Path(str(one.image)) for samples in held_out.values() for one in samples})
    written = dict(zip(paths, eyes.map(caption, paths), strict=True))
    for name, samples in held_out.items():
        own, references = (
            [written[Path(str(one.image))] for one in samples],
            [one.captions for one in samples],
        )
        scores = {
            style: corpus_cider([one[style].beams[0].caption for one in own], references) for style in sources
        }
        print(f"{name} references: " + ", ".join(f"{style} {score:.1f}" for style, score in scores.items()))

    coco = [written[Path(str(one.image))] for one in held_out["human-annotated"]]
    classify = load_classifier("text-classification", _SENTIMENT)
    for style in ("positive", "negative"):
        labels = [
            verdict["label"].lower() for verdict in classify([one[style].beams[0].caption for one in coco])
        ]
        print(f"{style}: classified so in {100 * labels.count(style) / len(labels):.1f}%")
    for style in bundle.manifest.styles:
        faulty = fmean(
            stutters(one[style].beams[0].caption) or dangles(one[style].beams[0].caption)
            for one in written.values()
        )
        print(f"{style}: {100 * faulty:.2f}% of {len(written)} stutter or dangle")
    _confidence([one["human-annotated"] for one in coco], held_out["human-annotated"])


def _confidence(captions: list[Decoding], samples: list[Sample]) -> None:
    references = [[tokenize(text) for text in sample.captions] for sample in samples]
    cider = CiderD(references)
    rated = sorted(
        (one.beams[0].confidence, 100 * cider.score(tokenize(one.beams[0].caption), own))
        for one, own in zip(captions, references, strict=True)
    )
    for confidence, score in (part.mean(axis=0) for part in np.array_split(np.array(rated), 4)):
        print(f"A quarter of the captions, with confidence {confidence:.2f}: CIDEr {score:.1f}")


if __name__ == "__main__":
    typer.run(main)
