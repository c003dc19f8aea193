from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.errors import DataError
from unicap.train.data.sampler import Sampler, Stream, shuffled
from unicap.train.keywords.dictionary import choose_words
from unicap.train.loop.optimizers import Lamb, learning_rate
from unicap.train.objectives.cross_entropy import some_cells
from unicap.train.recipe import Stage, Words
from unicap.train.sources import Source
from unicap.train.text_only.text_to_image import Imagination, WordSums


@given(st.integers(1, 300), st.text(max_size=3))
def test_a_shuffle_is_a_permutation(size, key):
    assert sorted(shuffled(position, size, key) for position in range(size)) == list(range(size))


@given(st.integers(1, 200), st.integers(0, 99))
def test_every_batch_is_at_least_a_tenth_human_annotated(batch_size, seed):
    sampler = Sampler([Stream(0, 50, 1, True), Stream(1, 50, 500, False)], batch_size, 0.1, seed)
    batch = sampler.draw(1)
    assert len(batch) == batch_size
    assert 10 * sum(source == 0 for source, _ in batch) >= batch_size


def test_sources_are_drawn_by_weight_and_gone_through_evenly():
    sampler = Sampler([Stream(0, 30, 3, True), Stream(1, 7, 1, False)], 100, 0.1, 0)
    drawn = Counter(pick for step in range(20) for pick in sampler.draw(step))
    first = [count for (source, _), count in drawn.items() if source == 0]
    assert sum(first) == pytest.approx(1500, rel=0.05)
    assert max(first) - min(first) <= 1


def test_the_human_share_cannot_be_met_without_a_human_source():
    with pytest.raises(DataError, match="min_human_share"):
        Sampler([Stream(0, 5, 1, False)], 10, 0.1, 0)


def test_the_default_schedule_is_the_papers():
    rates = [learning_rate(Stage(steps=10**5), step, 512) for step in (3000, 6000, 24000)]
    peak = 5 / (512 * 6000) ** 0.5
    assert rates == pytest.approx([peak / 2, peak, peak / 2])


@pytest.mark.parametrize("scale", [0.01, 100])
def test_lamb_moves_a_matrix_by_a_share_of_its_own_norm(scale):
    weight = torch.nn.Parameter(scale * torch.randn(5, 4))
    before, weight.grad = weight.detach().clone(), torch.randn(5, 4)
    Lamb([{"params": [weight]}], lr=0.1).step()
    assert ((weight - before).norm() / before.norm()).item() == pytest.approx(0.1, rel=1e-4)
    assert ((weight - before).sign() == -weight.grad.sign()).all()


def test_an_imagined_vector_lies_near_the_images_of_its_words():
    dictionary = Dictionary(("dog", "hot dog", "cat"), np.eye(3, dtype="f4"), np.zeros(3, "f4"))
    images = torch.eye(3).roll(1, 0)
    describe = WordSums(dictionary, torch.device("cpu"))
    imagination = Imagination(describe(["a dog", "a hot dog", "a cat"] * 50), images.repeat(50, 1))
    vectors = imagination.vectors(describe(["Two dogs run.", "one hot dog", "my cat"]), torch.zeros(3, 3))
    assert (vectors * images).sum(1).min() > 0.95


def test_the_dictionary_keeps_things_and_places_but_not_people_or_slurs(tmp_path):
    lines = ["A Toucan flies over Paris.", "The toucan and the idiot meet Barack Obama in Paris.", "a toucan"]
    (tmp_path / "corpus.txt").write_text("\n".join([*lines * 2, "rare"]))
    (tmp_path / "list.txt").write_text("Golden  Retriever, goldie\nfat man\n")
    config = Words(lists=[tmp_path / "list.txt"], corpora=[Source(path=tmp_path / "corpus.txt")], min_count=2)
    assert choose_words(config) == ["golden retriever", "toucan", "paris", "flies", "meet"]
    assert choose_words(config.model_copy(update={"size": 2, "remove_names": False}))[-1] == "toucan"


def test_a_step_sees_a_share_of_each_grid_that_depends_only_on_the_examples_seed():
    grid = torch.arange(3 * 9 * 2.0).view(3, 9, 2)
    some = some_cells(grid, [5, 6, 7], 0.5)
    assert some.shape == (3, 5, 2)
    for whole, part in zip(grid.tolist(), some.tolist(), strict=True):
        assert len({whole.index(cell) for cell in part}) == 5
    assert torch.equal(some_cells(grid[1:2], [6], 0.5), some[1:2])
    assert some_cells(grid, [5, 6, 7], 1) is grid
    assert some_cells(grid[:, :0], [5, 6, 7], 0.5).shape == (3, 0, 2)  # Captions with no picture.
