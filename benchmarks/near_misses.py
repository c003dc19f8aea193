"""How often a scorer spots each kind of near miss: python -m benchmarks.near_misses DATA"""

import json
from pathlib import Path
from random import Random
from statistics import fmean
from typing import get_args

import numpy as np
import typer
from safetensors import safe_open

from benchmarks.features import Eyes
from unicap.model.encoders.local import local_text_encoder
from unicap.model.encoders.spec import SIGLIP_SPEC
from unicap.model.encoders.store import ClipStore
from unicap.model.scoring.metric import SCORER, ClipMetric, load_metric, prompted
from unicap.train.evaluation.references import read_references
from unicap.train.recipe import MissKind, ScorerStage
from unicap.train.scorer.near_misses import near_miss


def main(data: Path, scorer: Path = SCORER, pairs: int = 100) -> None:
    """`pairs` is the most of each kind, with one for a photo."""
    items, random, trials = read_references(data / "coco" / "val.json"), Random(0), {}
    for kind in get_args(MissKind):
        made = {
            item.file_name: (caption, wrong)
            for item in items
            for caption in reversed(item.references)
            if (wrong := near_miss(caption, item.references, random, [kind]))
        }
        trials[kind] = list(made.items())[:pairs]

    eyes = Eyes()
    names = sorted({name for own in trials.values() for name, _ in own})
    seen = eyes.map(lambda name: eyes.features(data / "coco" / "val" / name).vector[0].cpu().numpy(), names)
    texts = sorted({text for own in trials.values() for _, both in own for text in both})
    said = local_text_encoder(SIGLIP_SPEC, ClipStore(), eyes.hardware).encode(prompted(texts))
    images, vectors = dict(zip(names, seen, strict=True)), dict(zip(texts, said, strict=True))

    def right(metric: ClipMetric, name: str, both: tuple[str, str]) -> bool:
        true, wrong = metric.score(images[name], np.stack([vectors[text] for text in both]), said[:0])
        return bool(true > wrong)

    with safe_open(scorer, "numpy") as file:
        stage = ScorerStage(**json.loads(file.metadata()["unicap"])["about"]["settings"])
    metrics = ClipMetric("cosine", SIGLIP_SPEC.fingerprint, weight=1, floor=-1), load_metric(scorer)
    print("| Near miss | Tuned on | Pairs | Bare cosine | Tuned |\n| --- | --- | --- | --- | --- |")
    for kind, own in trials.items():
        tuned = "yes" if stage.near_misses and kind in stage.near_miss_kinds else "no"
        shares = (f"{fmean(right(metric, *pair) for pair in own):.0%}" for metric in metrics)
        print(f"| `{kind}` | {tuned} | {len(own)} | {' | '.join(shares)} |")


if __name__ == "__main__":
    typer.run(main)
