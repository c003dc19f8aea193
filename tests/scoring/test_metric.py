import itertools
import json
from random import Random

import numpy as np
import pytest
import safetensors.numpy
import torch
import torch.nn.functional as F
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks.judgments import kendall, overlap_scores, read_judgments
from tests.toys import SPEC
from unicap.model.contract.errors import BundleError
from unicap.model.scoring.metric import ClipMetric, load_metric, save_metric
from unicap.train.recipe import ScorerStage
from unicap.train.scorer.near_misses import near_miss
from unicap.train.scorer.tuning import Vectors, tune

NONE = np.zeros((0, 2), "f4")


def test_clip_s_is_the_weighted_cosine_and_its_reference_form_a_harmonic_mean():
    metric, image = ClipMetric.untuned(SPEC), np.array([1.0, 0])
    captions, references = np.array([[0.28, 0.96], [-0.6, 0.8]]), np.array([[0, 1.0], [0, -1.0]])
    assert metric.score(image, captions, NONE) == pytest.approx([0.7, 0])
    assert metric.score(image, captions, references) == pytest.approx([2 * 0.7 * 0.96 / 1.66, 0])


def test_a_clip_scores_best_when_every_phrase_and_every_frame_is_matched():
    metric, frames = ClipMetric("x", "", 1), np.eye(3)[:2]
    whole = frames.sum(0) / 2**0.5
    both, one, extra = (metric.score_clip(frames, whole, np.eye(3)[:count]) for count in (2, 1, 3))
    assert (both, one, extra) == pytest.approx((1, (1 + 2 / 3) / 2, (1 + 0.8) / 2))


@pytest.mark.parametrize("term", ["real", "generated_captions", "generated_images", "near_misses"])
def test_each_term_of_the_loss_teaches_what_only_its_own_data_shows(term):
    generator = torch.Generator().manual_seed(0)
    shared, own = F.normalize(torch.randn(2, 256, 8, generator=generator), dim=-1)
    first, second, blank = F.pad(shared, (0, 8)), F.pad(shared, (8, 0)), torch.zeros(256, 16)
    other = F.pad(own, (8, 0))
    vectors, queries = {
        "real": (Vectors(first[None], second, second, blank, blank[:0], blank[:0]), (first, second)),
        "generated_captions": (
            Vectors(first[None], first, second, blank, blank[:0], blank[:0]),
            (first, second),
        ),
        "generated_images": (
            Vectors(first[None], first, first, blank, other, other.flip(1)),
            (other, other.flip(1)),
        ),
        "near_misses": (
            Vectors(first[None], first, first, first + 0.3 * second, blank[:0], blank[:0]),
            (first, -second),
        ),
    }[term]

    def cosine(**settings):
        quiet = {"generated_captions": 0, "generated_images": 0, "learning_rate": 0.02, "steps": 80}
        metric = tune(vectors, ScorerStage(**quiet | settings), "toy", 0)
        return (metric.images(queries[0].numpy()) * metric.texts(queries[1].numpy())).sum(1).mean()

    without, with_it = ({"learning_rate": 1e-9}, {}) if term == "real" else ({}, {term: 1})
    assert cosine(**with_it) > cosine(**without) + 0.3


def test_a_scorers_file_opens_again_or_is_refused_clearly(tmp_path):
    path, layers = tmp_path / "scorer", np.arange(12, dtype="f4").reshape(2, 3, 2)
    save_metric(ClipMetric("PAC-S", "abc", 2, -0.1, layers), path, {"note": 1})
    loaded = load_metric(path)
    assert (loaded.name, loaded.encoder, loaded.weight, loaded.floor) == ("PAC-S", "abc", 2, -0.1)
    np.testing.assert_array_equal(loaded.layers, layers)
    newer = safetensors.numpy.save({"layers": layers}, {"unicap": json.dumps({"format_version": 9})})
    foreign = safetensors.numpy.save({"layers": layers})
    for content, cause in (
        (path.read_bytes()[:-4], "Cannot read"),
        (foreign, "Cannot read"),
        (newer, "newer"),
    ):
        path.write_bytes(content)
        with pytest.raises(BundleError, match=cause):
            load_metric(path)


@given(st.integers(0, 999))
def test_a_near_miss_brings_in_one_word_that_no_true_caption_has(seed):
    truths = ["A brown dog on a wooden bench.", "A black dog watches two cats."]
    new = set(near_miss(truths[0], truths, Random(seed)).split()) - {
        "a",
        "an",
        "and",
        "on",
        "brown",
        "dog",
        "wooden",
        "bench",
    }
    assert len(new) == 1
    assert new.isdisjoint({"black", "cat"})
    assert near_miss("Sunrise.", [], Random(seed)) is None


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 3)), min_size=4, max_size=30))
def test_kendalls_tau_equals_its_definition(points):
    xs, ys = zip(*points, strict=True)
    assume(len(set(xs)) > 1 and len(set(ys)) > 1)
    signs = np.sign([np.subtract(a, b) for a, b in itertools.combinations(points, 2)])
    surplus, classes = signs.prod(1).sum(), min(len(set(xs)), len(set(ys)))
    b = surplus / np.sqrt(np.abs(signs).sum(0).prod())
    c = 2 * surplus / (len(points) ** 2 * (classes - 1) / classes)
    assert kendall(xs, ys) == pytest.approx((100 * b, 100 * c))


def test_the_overlap_metrics_agree_with_the_experts_as_published(shared_data):
    judgments = read_judgments(shared_data / "flickr8k")["Expert"]
    ratings = [one.rating for one in judgments]
    found = {name: kendall(scores, ratings)[1] for name, scores in overlap_scores(judgments).items()}
    assert found == pytest.approx({"BLEU-1": 32.3, "BLEU-4": 30.8, "ROUGE-L": 32.3, "CIDEr": 43.9}, abs=0.5)
