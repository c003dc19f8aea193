"""How well the scores agree with people, and spot a wrong word: python -m benchmarks.scoring DATA"""

from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import typer

from benchmarks.features import Eyes
from benchmarks.judgments import kendall, overlap_scores, read_judgments
from unicap.model.contract.arrays import Floats
from unicap.model.encoders.local import local_text_encoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.scoring.metric import SCORER, ClipMetric, load_metric, prompted
from unicap.train.evaluation.references import read_references
from unicap.train.scorer.near_misses import near_miss


def main(data: Path, scorer: Path = SCORER) -> None:
    eyes, sets = Eyes(), read_judgments(data / "flickr8k")
    text_encoder = local_text_encoder(SIGLIP_SPEC, ClipStore(), eyes.hardware)
    # CLIP-S ties all negative cosines at 0, which moves tau. The bare cosine has no ties.
    cosine = ClipMetric("cosine", SIGLIP_SPEC.fingerprint, weight=1, floor=-1)
    metrics = (cosine, ClipMetric.untuned(SIGLIP_SPEC), load_metric(scorer))

    def see(folder: Path, names: set[str]) -> dict[str, Floats]:
        vectors = eyes.map(lambda name: eyes.features(folder / name).vector[0].cpu().numpy(), names)
        return dict(zip(names, vectors, strict=True))

    def read(texts: set[str]) -> dict[str, Floats]:
        return dict(zip(texts, text_encoder.encode(prompted(list(texts))), strict=True))

    for name, scores in overlap_scores(sets["Expert"]).items():
        print(f"Expert, {name}: tau-c {kendall(scores, [one.rating for one in sets['Expert']])[1]:.1f}")
    judged = [one for judgments in sets.values() for one in judgments]
    images = see(data / "flickr8k" / "test", {one.image for one in judged})
    texts = read({text for one in judged for text in (one.caption, *one.references)})
    for metric in metrics:
        seen = dict(zip(images, metric.images(np.stack(list(images.values()))), strict=True))
        said = dict(zip(texts, metric.texts(np.stack(list(texts.values()))), strict=True))
        projected = ClipMetric(metric.name, metric.encoder, metric.weight, metric.floor)
        for name, judgments in sets.items():
            for prefix, most in [("", 0)] if metric is cosine else [("", 0), ("Ref", None)]:
                scores = [
                    projected.score(
                        seen[one.image],
                        said[one.caption][None],
                        np.array([said[r] for r in one.references[:most]]),
                    )[0]
                    for one in judgments
                ]
                b, c = kendall(scores, [one.rating for one in judgments])
                print(f"{name}, {prefix}{metric.name}: tau-b {b:.1f}, tau-c {c:.1f}")

    random = Random(0)
    pairs = [
        (item.file_name or "", caption, wrong)
        for item in read_references(data / "coco" / "val.json")
        for caption in item.references[:2]
        if (wrong := near_miss(caption, item.references, random))
    ]
    images = see(data / "coco" / "val", {name for name, _, _ in pairs})
    texts = read({text for _, *both in pairs for text in both})
    for metric in metrics:
        rated = (
            metric.score(images[n], np.stack([texts[a], texts[b]]), np.zeros(0, "f4")) for n, a, b in pairs
        )
        print(f"Near misses, {metric.name}: {100 * fmean(a > b for a, b in rated):.1f}% of {len(pairs)}")


if __name__ == "__main__":
    typer.run(main)
