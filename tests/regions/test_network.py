import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from tests.toys import toy_pixels, toy_regions
from unicap.model.contract.boxes import WHOLE
from unicap.model.network import Prompt, RegionDecoder
from unicap.model.regions.assignment import assign
from unicap.model.regions.boxes import crop, places
from unicap.model.text.tokenizer import END

BOXES = [(0.0, 0.0, 0.5, 0.5), (0.2, 0.4, 1.0, 0.9), (0.6, 0.1, 0.7, 0.3)]


def inputs(counts=(3, 1)):
    generator = torch.Generator().manual_seed(0)
    vectors = torch.randn(len(counts), 4, 8, generator=generator)
    regions = torch.cat([vectors, torch.stack([places(BOXES[:count], 4) for count in counts])], dim=2)
    prompt = Prompt.build([[]] * len(counts), [0] * len(counts), 19)
    return regions, torch.randn(len(counts), 8, generator=generator), prompt


@torch.no_grad()
def test_cached_decoding_with_the_gate_equals_full_recomputation_through_reordered_beams():
    network, beams, steps = toy_regions().network, 3, 8
    network.gate[2].bias -= network.shifts(torch.randn(99, 32), torch.arange(99)).median()
    regions, vector, prompt = inputs()
    decoder, rows = RegionDecoder(network, 2, beams, steps), [0] * beams + [1] * beams
    decoder.start(regions, vector, prompt)
    written, current = torch.zeros(2, beams, 0, dtype=torch.long), torch.zeros(2, beams, 1, dtype=torch.long)
    previous = torch.zeros(2, beams, dtype=torch.long)

    def whole(tokens):
        return network(
            regions[rows], vector[rows], prompt.take(rows), tokens.flatten(0, 1), current.flatten(0, 1)
        )

    for step in range(steps):
        cached = decoder.log_probs(previous, torch.tensor([step]))
        full = whole(F.pad(written, (0, 1), value=END))[0].view(2, beams, step + 1, -1)
        torch.testing.assert_close(cached, full[:, :, -1], atol=2e-4, rtol=1e-4)
        parents, previous = torch.randint(beams, (2, beams)), torch.randint(1, 500, (2, beams))
        decoder.reorder(parents)
        written, current = (one.take_along_dim(parents[..., None], 1) for one in (written, current))
        written = torch.cat([written, previous[..., None]], 2)
        shifts = whole(written)[1].view(2, beams, -1)[..., -1:] > 0
        current = torch.cat([current, current[..., -1:] + shifts], 2)
    assert 0 < current[..., -1].float().mean() < steps


@torch.no_grad()
def test_a_word_depends_on_its_own_region_and_not_on_later_ones():
    network, (regions, vector, prompt) = toy_regions().network, inputs([3])
    captions, current = torch.tensor([[20, 21, 22, END]]), torch.tensor([[0, 0, 1, 2]])
    before = network(regions, vector, prompt, captions, current)[0]
    regions[0, 1, :8] += 1
    changed = (network(regions, vector, prompt, captions, current)[0] - before).abs().amax(dim=1) > 1e-5
    assert changed.tolist() == [False, False, True, True]


@torch.no_grad()
def test_the_sorter_shares_out_positions_and_leaves_padding_alone():
    chances = toy_regions().network.order(inputs()[0]).exp()
    for side in (1, 2):
        torch.testing.assert_close(chances.sum(side), torch.ones(2, 4), atol=0.1, rtol=0)
    torch.testing.assert_close(chances[1], torch.eye(4))


@given(st.integers(1, 6), st.integers(0, 999))
def test_the_hungarian_method_finds_the_cheapest_matching(size, seed):
    costs = np.random.default_rng(seed).integers(-4, 5, (size, size)).astype(float)
    found = assign(costs.tolist())
    assert sorted(found) == list(range(size))
    least = min(costs[rows, range(size)].sum() for rows in itertools.permutations(range(size)))
    assert costs[found, range(size)].sum() == least


def test_a_crop_enlarges_its_part_of_the_picture():
    pixels = toy_pixels(1)[0]
    np.testing.assert_array_equal(crop(pixels, WHOLE), pixels)
    pixels[:8, 8:] = 200
    assert crop(pixels, (0.7, 0.0, 1.0, 0.3)) == pytest.approx(200)
