"""Flickr8k's human judgments of captions, and the overlap metrics' agreement with them."""

import gzip
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from unicap.train.evaluation.metrics.cider import CiderD
from unicap.train.evaluation.metrics.words import tokenize


@dataclass(frozen=True)
class Judgment:
    image: str
    caption: str
    references: tuple[str, ...]
    rating: float


def read_judgments(folder: Path) -> dict[str, list[Judgment]]:
    """As Hessel et al. use them: each expert's rating counts, and no caption is rated for its own image."""
    captions = dict(line.split("\t") for line in (folder / "test.token.txt").read_text("utf-8").splitlines())
    references = defaultdict(list)
    for key, caption in captions.items():
        references[key.partition("#")[0]].append(caption)

    def read(name: str, ratings: slice, keep_own: bool) -> list[Judgment]:
        rows = map(str.split, gzip.decompress((folder / name).read_bytes()).decode().splitlines())
        return [
            Judgment(row[0], captions[row[1]], tuple(references[row[0]]), float(rating))
            for row in rows
            if row[1] in captions and (keep_own or captions[row[1]] not in references[row[0]])
            for rating in row[ratings]
        ]

    return {
        "Expert": read("ExpertAnnotations.txt.gz", slice(2, 5), keep_own=False),
        "CF": read("CrowdFlowerAnnotations.txt.gz", slice(2, 3), keep_own=True),
    }


def overlap_scores(judgments: list[Judgment]) -> dict[str, list[float]]:
    """Each caption's own score, by the evaluator's tokenizer and metrics."""
    words = {text: tokenize(text) for one in judgments for text in (one.caption, *one.references)}
    cider = CiderD([words[text] for text in one.references] for one in judgments)
    candidates = {at: [" ".join(words[one.caption])] for at, one in enumerate(judgments)}
    references = {at: [" ".join(words[text]) for text in one.references] for at, one in enumerate(judgments)}
    bleu = Bleu(4).compute_score(references, candidates, verbose=0)[1]
    return {
        "BLEU-1": bleu[0],
        "BLEU-4": bleu[3],
        "ROUGE-L": list(Rouge().compute_score(references, candidates)[1]),
        "CIDEr": [
            cider.score(words[one.caption], [words[text] for text in one.references]) for one in judgments
        ],
    }


def kendall(scores: Sequence[float], ratings: Sequence[float]) -> tuple[float, float]:
    """Tau-b and tau-c, times 100. It is quick when the ratings take few values."""
    x, y, count = np.asarray(scores), np.asarray(ratings), len(scores)
    surplus = 0  # Concordant pairs less discordant ones.
    for rating in np.unique(y):
        lower, own = np.sort(x[y < rating]), x[y == rating]
        surplus += int(
            (lower.searchsorted(own, "left") + lower.searchsorted(own, "right") - len(lower)).sum()
        )
    groups = [np.unique(values, return_counts=True)[1] for values in (x, y)]
    untied = [(count**2 - int((sizes**2).sum())) / 2 for sizes in groups]
    classes = min(map(len, groups))
    return 100 * surplus / math.sqrt(untied[0] * untied[1]), 200 * surplus * classes / (
        count**2 * (classes - 1)
    )
