from contextlib import ExitStack

import pytest
import torch

from tests.toys import toy_bundle
from unicap.model.network import PRESETS, Architecture, CachedDecoder, Captioner, Prompt, Sizes
from unicap.model.network.layers import Attention
from unicap.model.network.packed import pack_matrices
from unicap.model.network.quantized import QuantizedDecoder, QuantizedLayers
from unicap.model.runtime.cores import Load
from unicap.model.text.tokenizer import END, Tokenizer

VARIANTS = [
    {},
    {"copy_keywords": False, "vector_tokens": 0},
    {"tie_embeddings": True, "adapter_rank": 4, "encoder_layers": 0},
    {"style_token": False},
    {"meshed": True, "encoder_layers": 3},
]


def inputs(keywords=([[5, 6], [7]], [[9]], []), styles=(0, 1, 0)):
    generator = torch.Generator().manual_seed(1)
    grid, vector = torch.randn(3, 16, 12, generator=generator), torch.randn(3, 8, generator=generator)
    return grid, vector, Prompt.build(keywords, styles, 19)


@pytest.mark.parametrize("changes", VARIANTS)
@torch.no_grad()
def test_cached_decoding_equals_full_recomputation_through_reordered_beams(changes):
    network, beams, steps = toy_bundle(**changes).network, 4, 7
    grid, vector, prompt = inputs()
    decoder = CachedDecoder(network, 3, beams, steps)
    decoder.start(grid, vector, prompt)
    written, previous = torch.zeros(3, beams, 0, dtype=torch.long), torch.zeros(3, beams, dtype=torch.long)
    rows = [image for image in range(3) for _ in range(beams)]
    for step in range(steps):
        cached = decoder.log_probs(previous, torch.tensor([step]))
        captions = torch.nn.functional.pad(written, (0, 1), value=END).flatten(0, 1)
        full = network(grid[rows], vector[rows], prompt.take(rows), captions).view(3, beams, step + 1, -1)
        torch.testing.assert_close(cached, full[:, :, -1], atol=2e-4, rtol=1e-4)
        parents, previous = torch.randint(beams, (3, beams)), torch.randint(1, 500, (3, beams))
        decoder.reorder(parents)
        written = torch.cat(
            [written.gather(1, parents[..., None].expand_as(written)), previous[..., None]], 2
        )


@torch.no_grad()
def test_the_papers_attention_pattern():
    network = toy_bundle().network
    seen = []
    network.norm.register_forward_hook(lambda _, __, output: seen.append(output[0]))
    captions = torch.tensor([[20, 21, 22, END]] * 3)
    network(*inputs(), captions)
    network(*inputs(keywords=([[5, 6], [8]], [[9]], [])), captions)
    network(*inputs(styles=(1, 1, 0)), captions)
    network(*inputs(), torch.tensor([[20, 30, 22, END]] * 3))
    plain, *others = seen
    changed = [((other - plain).abs().amax(1) > 1e-6).int().tolist() for other in others]
    # Three keyword tokens, the style token, three words.
    assert changed == [[1, 1, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 0, 1, 1]]


@pytest.mark.parametrize("changes", VARIANTS)
def test_only_caption_tokens_are_predicted_and_each_gets_a_distribution(changes):
    captions = torch.tensor([[20, 21, END], [20, END, -1], [END, -1, -1]])
    log_probs = toy_bundle(**changes).network(*inputs(), captions)
    torch.testing.assert_close(log_probs.exp().sum(1), torch.ones(6))


def test_memory_slots_take_part_in_the_encoder():
    network = toy_bundle().network
    network(*inputs(), torch.tensor([[20, END]] * 3))[:, 20].sum().backward()
    assert network.visual.layers[0].memory.grad.abs().amax(-1).min() > 0


def test_a_keyword_that_does_not_fit_is_left_out_whole():
    prompt = Prompt.build([[[1, 2], [3, 4, 5], [6]]], [0], room=4)
    assert prompt.keywords.tolist() == [[1, 2, 6]]
    assert prompt.previous.tolist() == [[END, 1, END]]
    assert prompt.ranks.tolist() == [[0, 0, 2]]


@pytest.mark.parametrize(("preset", "millions"), [("tiny", 51), ("small", 86), ("base", 212)])
def test_presets_have_the_documented_sizes(preset, millions):
    sizes = Sizes(grid_width=1024, vector_width=768, vocabulary=len(Tokenizer()), styles=2)
    with torch.device("meta"):
        network = Captioner(PRESETS[preset], sizes)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6) == millions


def test_initialisation_is_glorot_with_scaled_residual_projections():
    layer = Captioner(Architecture(width=96), Sizes(8, 8, 50, 2)).layers[0].self_attention
    bound = (6 / 192) ** 0.5
    assert layer.query.weight.max().item() == pytest.approx(bound, rel=0.01)
    assert layer.out.weight.max().item() == pytest.approx(bound / 6**0.5, rel=0.01)
    assert not layer.query.bias.any()


def test_an_impossible_architecture_names_its_fields():
    with pytest.raises(ValueError, match="multiple of heads"):
        Architecture(width=100, heads=6)


@torch.no_grad()
def test_a_meshed_decoder_sums_gated_attention_to_every_encoder_layer():
    network = toy_bundle(meshed=True, encoder_layers=3).network
    meshed, plain = network.layers[0].cross_attention, Attention(network.config)
    plain.load_state_dict(meshed.state_dict(), strict=False)
    x, levels = torch.randn(3, 5, 32), network.see(*inputs()[:2])
    each = [plain(x, plain.keys_values(level)) for level in levels.unbind(1)]
    gated = [
        gate(torch.cat([x, one], -1)).sigmoid() * one for gate, one in zip(meshed.gates, each, strict=True)
    ]
    torch.testing.assert_close(
        meshed(x, meshed.keys_values(levels)), sum(gated) / 3**0.5, atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("changes", VARIANTS)
@torch.no_grad()
def test_packed_matrices_give_the_plain_results(changes):
    network, captions = toy_bundle(**changes).network.half().float(), torch.tensor([[20, 21, END]] * 3)
    expected = network(*inputs(), captions)
    pack_matrices(network)
    torch.testing.assert_close(network(*inputs(), captions), expected, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("changes", VARIANTS[:-1])
@torch.no_grad()
def test_the_int8_step_follows_the_plain_one_and_does_not_depend_on_its_batch(changes):
    network, (grid, vector, prompt) = toy_bundle(**changes).network, inputs()
    layers = QuantizedLayers(network)
    plain, batched, alone = (
        CachedDecoder(network, 3, 2, 4),
        *(QuantizedDecoder(network, layers, 2) for _ in "ab"),
    )
    plain.start(grid, vector, prompt)
    batched.start(grid, vector, prompt)
    alone.start(grid[1:2], vector[1:2], Prompt.build([[[9]]], [1], 19))
    for step in torch.arange(4)[:, None]:
        parents, previous = torch.randint(2, (3, 2)), torch.randint(1, 500, (3, 2))
        found = batched.log_probs(previous, step)
        assert (found.exp() - plain.log_probs(previous, step).exp()).abs().sum(2).mean() < 0.1
        torch.testing.assert_close(alone.log_probs(previous[1:2], step), found[1:2], atol=2e-5, rtol=0)
        for decoder, rows in ((plain, parents), (batched, parents), (alone, parents[1:2])):
            decoder.reorder(rows)


@torch.no_grad()
def test_a_lone_caller_with_all_the_threads_gets_what_a_crowd_gets():
    network, load, found = toy_bundle().network, Load(), []
    layers = QuantizedLayers(network, 2, load)
    for callers in (1, 2):
        with ExitStack() as busy:
            for _ in range(callers):
                busy.enter_context(load.counted())
            (decoder := QuantizedDecoder(network, layers, 2)).start(*inputs())
            found.append(decoder.log_probs(torch.zeros(3, 2, dtype=torch.long), torch.tensor([0])))
    assert torch.equal(*found)
