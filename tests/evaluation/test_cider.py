import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider

from unicap.train.evaluation.metrics.cider import CiderD, corpus_cider

WORDS = st.sampled_from(["a", "dog", "cat", "on", "grass", "red", "ball"])
REFERENCES = st.lists(st.lists(WORDS, min_size=1, max_size=9), min_size=1, max_size=4)


@given(st.lists(st.tuples(st.lists(WORDS, max_size=12), REFERENCES), min_size=1, max_size=8))
def test_equals_pycocoevalcap(images):
    candidates = [" ".join(candidate) for candidate, _ in images]
    references = [[" ".join(one) for one in theirs] for _, theirs in images]
    mean, each = Cider().compute_score(dict(enumerate(references)), dict(enumerate([c] for c in candidates)))
    cider = CiderD(theirs for _, theirs in images)
    assert [cider.score(*image) for image in images] == pytest.approx(list(each))
    assert corpus_cider(candidates, references) == pytest.approx(100 * mean)


def test_an_end_token_makes_a_dangling_caption_cost_more():
    def loss(end):
        corpus = [
            [(text + end).split()] for text in ("a dog runs on grass", "a cat with a ball", "two birds")
        ]
        beam = [(text + end).split() for text in ("a dog runs on grass", "a dog runs on grass with a")]
        whole, dangling = CiderD(corpus).scores(beam, corpus[0])
        return whole - dangling

    assert loss(" <end>") > loss("") > 0
