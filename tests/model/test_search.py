import itertools
import re
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.toys import CPU, STYLES, ToyEncoder, WholePipeline, toy_bundle, toy_pipeline, toy_pixels
from unicap.model.contract.errors import OptionError
from unicap.model.contract.facts import Name
from unicap.model.contract.options import Options, parse_options
from unicap.model.contract.reply import Keyword
from unicap.model.network import Architecture, CachedDecoder, Captioner, Prompt, Sizes
from unicap.model.runtime.hardware import Hardware
from unicap.model.search.beam import UNWRITTEN, BeamSearch
from unicap.model.search.fluency import Fluency
from unicap.model.search.generator import Generator
from unicap.model.search.graphed import GraphedSearch
from unicap.model.search.rows import Rows
from unicap.model.search.sampling import Sampling
from unicap.model.search.script import Script
from unicap.model.search.steering import Steering, Vocabulary
from unicap.model.search.wording import Director
from unicap.model.text.gender import GENDERED
from unicap.model.text.sentences import DANGLING, to_sentence
from unicap.model.text.style_writing import StyleWriting
from unicap.model.text.tokenizer import END

PLAIN = {
    "style": st.sampled_from(STYLES),
    "beam_size": st.integers(1, 5),
    "n": st.integers(1, 3),
    "max_tokens": st.integers(6, 12),
}
STEERING = {
    "prefix": st.just("a red"),
    "keyword": st.just(("toucan",)),
    "avoid": st.just(("dog", "the")),
    "neutral": st.booleans(),
    "temperature": st.sampled_from([0, 0.7]),
}
ANY_OPTIONS = st.fixed_dictionaries(PLAIN | {"seed": st.integers(0, 9)}, optional=STEERING).map(parse_options)


@pytest.fixture(scope="module")
def pipeline():
    return toy_pipeline()


def captions(pipeline, count=6, **options):
    results, _ = pipeline.caption(toy_pixels(count), [Options(**{"max_tokens": 14} | options)] * count)
    return [one.caption for result in results for one in (result, *result.alternatives)]


def words(caption):
    return re.findall(r"\w+", caption.lower())


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_beam_search_equals_exhaustive_search_and_a_beam_of_one_is_greedy(seed):
    torch.manual_seed(seed)
    network = Captioner(Architecture(width=16, heads=2, copy_keywords=True), Sizes(6, 6, 4, 1)).eval()
    grid, vector, prompt = torch.randn(1, 4, 6), torch.randn(1, 6), Prompt.build([[[1, 2]]], [0], 19)

    def log_probs(tokens):
        return network(grid, vector, prompt, torch.tensor([[*tokens, END]]))

    def search(beams):
        decoder = CachedDecoder(network, 1, beams, 4)
        decoder.start(grid, vector, prompt)
        search = BeamSearch(decoder, (1, beams, 4), CPU)
        search.start([Script(beams, 3)])
        return search.run()[0]

    every = [tokens for length in range(4) for tokens in itertools.product([1, 2, 3], repeat=length)]
    exact = {one: log_probs(one)[range(len(one) + 1), [*one, END]].sum().item() for one in every}
    found = search(len(every))
    assert {one.tokens: one.log_prob for one in found} == pytest.approx(exact, abs=1e-4)
    assert found[0].tokens == max(every, key=lambda one: exact[one] / (len(one) + 1))

    greedy = ()
    while len(greedy) < 3 and (token := int(log_probs(greedy)[-1].argmax())) != END:
        greedy += (token,)
    assert [one.tokens for one in search(1)] == [greedy]


@given(st.lists(ANY_OPTIONS, min_size=2, max_size=4), st.integers(0, 1000))
def test_an_image_gets_the_same_caption_alone_and_in_any_batch(pipeline, options, seed):
    pixels = toy_pixels(len(options), seed)
    together, _ = pipeline.caption(pixels, options)
    for image, one, result in zip(pixels, options, together, strict=True):
        (alone,), _ = pipeline.caption(image[None], [one])
        assert alone.caption == result.caption
        assert [other.caption for other in alone.alternatives] == [o.caption for o in result.alternatives]
        assert alone.confidence == pytest.approx(result.confidence, abs=1e-4)


@pytest.fixture(scope="module")
def generators():
    bundle = toy_bundle()
    return Generator(bundle), Generator(bundle, graphed=True)


@settings(max_examples=8)
@given(st.lists(ANY_OPTIONS, min_size=1, max_size=4), st.integers(0, 1000))
def test_the_cuda_paths_padded_reused_buffers_give_the_plain_results(generators, options, seed):
    features = ToyEncoder().encode(toy_pixels(len(options), seed))
    keywords = [[Name("Golden Gate", 1), Keyword("dog", 1)][seed % 2 :]] * len(options)
    expected, found = (one.generate(features, keywords, options) for one in generators)
    assert [one.beams[0].caption for one in found] == [one.beams[0].caption for one in expected]


def test_every_search_runs_in_one_of_three_kinds_of_graph(monkeypatch):
    made, make = [], GraphedSearch

    def recorded(*arguments):
        made.append(arguments[2])
        return make(*arguments)

    monkeypatch.setattr("unicap.model.search.generator.GraphedSearch", recorded)
    monkeypatch.setattr(
        "unicap.model.search.generator.CachedDecoder", None
    )  # Nothing may run outside a graph.
    options = [Options(beam_size=size, max_tokens=3) for size in range(1, 9)]
    options += [
        Options(max_tokens=32),
        Options(prefix="a", keyword="dog", avoid="cat", neutral=True, max_tokens=3),
    ]
    options += [Options(temperature=1, n=n, max_tokens=3) for n in (1, 5)]
    Generator(toy_bundle(), graphed=True).generate(ToyEncoder().encode(toy_pixels(12)), [[]] * 12, options)
    assert sorted(made) == [(2, 8, 61), (8, 4, 31), (8, 8, 61)]


@pytest.mark.parametrize("kind", [BeamSearch, Sampling])
@torch.no_grad()
def test_a_step_reads_nothing_back_to_the_host(kind):
    """A tensor on the meta device has no values, so whatever a CUDA graph could not record fails there."""
    bundle, device, shape = toy_bundle(), torch.device("meta"), (2, 3, 5)
    decoder = CachedDecoder(bundle.network.to(device), *shape)
    decoder.start(
        torch.empty(2, 16, 12).to(device), torch.empty(2, 8).to(device), Prompt.empty(2, 19).to(device)
    )
    steering = Steering(Vocabulary(bundle.tokenizer, 0, device), shape, 19)
    search = kind(decoder, shape, device, steering)

    def buffers():
        parts = [
            search,
            decoder,
            steering,
            *(one for one in vars(steering).values() if isinstance(one, Rows)),
        ]
        return [value for part in parts for value in vars(part).values() if isinstance(value, torch.Tensor)]

    before = buffers()
    search.step()
    assert all(old is new for old, new in zip(before, buffers(), strict=True))


def test_the_cuda_paths_half_precision_stays_close_to_fp32():
    bundle, features = toy_bundle(), ToyEncoder().encode(toy_pixels(8))
    arguments = (features, [[Keyword("dog", 1)]] * 8, [Options(max_tokens=3)] * 8)
    exact, half = (Generator(bundle, d, True).generate(*arguments) for d in (torch.float32, torch.float16))
    assert (
        sum(one.beams[0].caption == other.beams[0].caption for one, other in zip(exact, half, strict=True))
        >= 7
    )


def test_captions_are_sentences_without_stutter_or_a_dangling_word(pipeline):
    for caption in captions(pipeline, 12, n=3):
        found = words(caption)
        triples = list(zip(found, found[1:], found[2:], strict=False))
        assert caption[0].isupper()
        assert caption.endswith(".")
        assert len(found) == 1 or found[-1] not in DANGLING
        assert len(set(triples)) == len(triples)
        assert all(word != following for word, following in itertools.pairwise(found))


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_prefix_is_kept_as_it_was_typed(pipeline, temperature):
    found = captions(pipeline, prefix="My cat Zoë,", max_tokens=20, temperature=temperature)
    assert all(caption.startswith("My cat Zoë,") for caption in found)


def test_a_keyword_outside_the_dictionary_is_used_with_its_capitals(pipeline):
    assert not any("dog Rex" in caption for caption in captions(pipeline))
    assert all("dog rex" in one.lower() and "Rex" in one for one in captions(pipeline, keyword=["dog Rex"]))


@pytest.mark.parametrize("temperature", [0, 2])
def test_avoided_words_never_appear(pipeline, temperature):
    common = sorted({word for caption in captions(pipeline) for word in words(caption)})[:6]
    found = captions(pipeline, avoid=",".join(common).upper(), n=4, temperature=temperature, top_p=1, seed=1)
    assert set(common).isdisjoint(word for caption in found for word in words(caption))


def test_a_ban_holds_for_a_word_spelt_letter_by_letter():
    bundle = toy_bundle()
    pipeline = WholePipeline(bundle, ToyEncoder(), Hardware(CPU))
    with torch.no_grad():
        bundle.network.output_bias[[bundle.tokenizer.piece_id(piece) for piece in ("o", "n</w>")]] += 48
    assert any("on" in words(caption) for caption in captions(pipeline, n=8, temperature=2, seed=0))
    assert not any("on" in words(one) for one in captions(pipeline, n=8, temperature=2, seed=0, avoid=["on"]))


@given(
    st.lists(
        st.lists(st.sampled_from(["on", "a", "red", "train"]), min_size=1, max_size=4), min_size=4, max_size=4
    )
)
@example([["on", "a", "red"], ["red", "train"], ["a", "red", "train"], ["on", "a", "red", "train"]])
def test_overlapping_wishes_give_a_caption_or_a_refusal(pipeline, phrases):
    prefix, keyword, *avoid = map(" ".join, phrases)
    try:
        (caption,) = captions(pipeline, 1, prefix=prefix, keyword=keyword, avoid=avoid, max_tokens=8)
    except OptionError:
        assert any(phrase in f"{prefix}|{keyword}" for phrase in avoid)
    else:
        assert caption.startswith(prefix)
        assert not any(f" {phrase} " in f" {' '.join(words(caption))} " for phrase in avoid)


def test_neutral_captions_have_no_gendered_word(pipeline):
    assert any(set(words(caption)) & set(GENDERED) for caption in captions(pipeline, n=3))
    assert not any(set(words(caption)) & set(GENDERED) for caption in captions(pipeline, n=3, neutral=True))


def test_samples_follow_the_models_probabilities():
    chances = torch.tensor([0.1, 0.2, 0.3, 0.4])
    decoder = SimpleNamespace(log_probs=lambda *_: chances.log().expand(500, 8, -1), reorder=lambda _: None)
    search = Sampling(decoder, (500, 8, 2), CPU)
    search.start([Script(8, 1, temperature=1, seed=seed) for seed in range(500)])
    drawn = Counter(one.tokens for found in search.run(search.step) for one in found)
    assert [drawn[tokens] / 4000 for tokens in ((), (1,), (2,), (3,))] == pytest.approx(
        chances.tolist(), abs=0.025
    )


def test_a_seed_repeats_and_a_tiny_nucleus_is_greedy(pipeline):
    first, again, other = (captions(pipeline, temperature=1, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert captions(pipeline, temperature=1, top_p=1e-9) == captions(pipeline, beam_size=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": "pirate"}, "human-annotated, web-collected"),
        ({"beam_size": 9}, "beam_size"),
        ({"n": 0}, "n:"),
        ({"max_tokens": 61}, "max_tokens"),
        ({"temperature": "nan"}, "temperature"),
        ({"beams": 2}, "beams"),
        ({"prefix": "a red dog", "max_tokens": 2}, "raise max_tokens"),
        ({"prefix": "a dog", "avoid": "dog"}, "both"),
        ({"keyword": "man", "neutral": True}, "both"),
    ],
)
def test_bad_options_name_their_cause(pipeline, options, cause):
    with pytest.raises(OptionError, match=cause):
        pipeline.generator.check(parse_options(options))


def test_only_a_name_is_marked_and_the_callers_keywords_take_its_place():
    bundle = toy_bundle(marks=True)
    director = Director(bundle.tokenizer, bundle.network.config, bundle.dictionary.words)
    dog, cat, pizza = ([bundle.tokenizer.whole_word(word)] for word in ("dog", "cat", "pizza"))

    def prompt(kind, **options):
        wording = director.wording(Options(**options), [kind("dog", 1), Keyword("cat", 1)], StyleWriting())
        return list(map(list, wording.prompt)), wording.marked

    assert prompt(Name) == ([dog, cat], 1)
    assert prompt(Name, keyword="pizza") == ([pizza, dog, cat], 1)
    assert prompt(Name, avoid="dog") == ([cat], 0)
    assert prompt(Keyword) == ([dog, cat], 0)


def test_a_content_word_or_a_piece_costs_more_the_second_time():
    tokenizer = toy_bundle().tokenizer
    tokens = torch.tensor([[[*tokenizer.encode("a dog on the"), UNWRITTEN]]])
    scores = Fluency(tokenizer, 0, CPU)(torch.zeros(1, 1, len(tokenizer)), tokens, torch.tensor([4]))[0, 0]
    assert [scores[tokenizer.whole_word(word)].item() for word in ("dog", "cat", "a")] == [-2, 0, 0]
    piece = tokenizer.piece_id("s")
    scores = Fluency(tokenizer, 0, CPU)(
        scores.zero_()[None, None], torch.tensor([[[piece, UNWRITTEN]]]), torch.tensor([1])
    )
    assert scores[0, 0, piece] == -2


@pytest.mark.parametrize(
    "text", ["An ibis and a european roller.", "A one way sign with an a in it.", "Plan A and b."]
)
def test_an_article_suits_the_name_after_it(text):
    assert to_sentence(text.lower().rstrip(".").replace("an ibis", "a ibis").replace("a eu", "an eu")) == text


@pytest.mark.parametrize("graphed", [False, True])
def test_a_holdback_changes_its_own_images_choice_but_not_the_confidence(graphed):
    bundle = toy_bundle()
    generator = Generator(bundle, graphed=graphed)
    arguments = (ToyEncoder().encode(toy_pixels(2)), [[]] * 2, [Options(beam_size=1, max_tokens=4)] * 2)
    plain, holdback = generator.generate(*arguments), torch.zeros(2, len(bundle.tokenizer))
    assert generator.generate(*arguments, holdback + 1) == plain
    first = words(plain[0].beams[0].caption)[0]
    holdback[0, bundle.tokenizer.whole_word(first)] = 100
    held = generator.generate(*arguments, holdback)
    assert first not in words(held[0].beams[0].caption)
    assert held[1] == plain[1]
