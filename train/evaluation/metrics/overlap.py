"""The metrics that compare a caption with its references, overall and for each nocaps domain."""

from collections.abc import Callable, Collection, Sequence
from statistics import fmean

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from unicap.train.evaluation.metrics import MetricName, MetricUnavailableError, Scorecard, java
from unicap.train.evaluation.metrics.cider import CiderD
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.evaluation.references import Result


def score_overlap(results: Sequence[Result], metrics: Collection[MetricName]) -> Scorecard:
    words = [tokenize(one.caption) for one in results]
    reference_words = [[tokenize(text) for text in one.item.references] for one in results]
    candidates = [" ".join(one) for one in words]
    references = [[" ".join(one) for one in theirs] for theirs in reference_words]

    # Sorting happens to give nocaps's own order: in, near, out.
    domains = sorted({one.item.domain for one in results if one.item.domain})
    groups = [list(range(len(results)))]
    groups += [[at for at, one in enumerate(results) if one.item.domain == domain] for domain in domains]
    columns: list[dict[str, float]] = [{"images": len(group)} for group in groups]
    scores = Scorecard(columns[0], dict(zip(domains, columns[1:], strict=True)))

    def record(key: str, by_group: Sequence[float]) -> None:
        for column, value in zip(columns, by_group, strict=True):
            column[key] = 100 * float(value)

    def means(by_image: Sequence[float]) -> list[float]:
        return [fmean(by_image[at] for at in group) for group in groups]

    if MetricName.BLEU in metrics:
        bleu = [_bleu(candidates, references, group) for group in groups]
        for order, by_group in enumerate(zip(*bleu, strict=True), 1):
            record(f"bleu{order}", by_group)
    if MetricName.ROUGE in metrics:
        record("rouge_l", means(list(map(_rouge, candidates, references))))
    if MetricName.CIDER in metrics:
        # Every domain uses the whole set's document frequencies, so that the overall score is their mean.
        by_image = list(map(CiderD(reference_words).score, words, reference_words))
        scores.cider_by_image = [100 * value for value in by_image]
        record("cider", means(by_image))
    in_java: dict[MetricName, Callable[[], list[float]]] = {
        MetricName.METEOR: lambda: java.meteor(candidates, references, groups),
        MetricName.SPICE: lambda: means(java.spice(candidates, references)),
    }
    for metric, measure in in_java.items():
        try:
            if metric in metrics:
                record(metric.value, measure())
        except MetricUnavailableError as error:
            scores.left_out[metric] = str(error)
    return scores


def _bleu(candidates: Sequence[str], references: Sequence[list[str]], group: Sequence[int]) -> list[float]:
    theirs, own = {at: references[at] for at in group}, {at: [candidates[at]] for at in group}
    return list(Bleu(4).compute_score(theirs, own, verbose=0)[0])


def _rouge(candidate: str, references: Sequence[str]) -> float:
    return float(Rouge().calc_score([candidate], references))
