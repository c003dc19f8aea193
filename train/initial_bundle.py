"""The bundle that a run begins with: a new one, or an old one with room for new styles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.bundle.folder import Bundle, Manifest
from unicap.model.contract.errors import DataError
from unicap.model.network import build_network
from unicap.model.text.sentences import training_text
from unicap.model.text.tokenizer import END, Tokenizer
from unicap.train.data.workspace import Workspace
from unicap.train.keywords.dictionary import choose_words, describe_words
from unicap.train.task import Task

# Statistics come from samples of these sizes, however large the data.
_CAPTIONS = 200_000
_PAIRS = 512


def new_bundle(space: Workspace, task: Task) -> Bundle:
    recipe, wordnet = space.recipe, space.wordnet
    examples = list(space.corpus.spread(space.sources, _CAPTIONS))
    texts = [training_text(task.words(example.caption)) for example in examples]
    tokenizer = Tokenizer().trimmed(texts, recipe.vocabulary_size) if recipe.vocabulary_size else Tokenizer()
    features = space.pictures.features([pair.image for pair in space.pairs(_PAIRS) if pair.image])
    centre = recipe.dictionary.centre * features.vector.mean(dim=0).cpu().numpy()

    words, vectors = [], np.zeros((0, space.spec.vector_width), np.float32)
    if recipe.model.keywords:
        words = choose_words(recipe.dictionary, wordnet)
        vectors = (
            space.text_vectors([recipe.dictionary.template.format(word) for word in words]).cpu().numpy()
        )
    traits = None
    if wordnet and words:
        own = [example.caption for example in examples if example.style == recipe.styles[0]]
        traits = describe_words(words, recipe.dictionary, wordnet, own)
    dictionary = Dictionary(tuple(words), vectors, centre, recipe.dictionary.template, traits)

    manifest = Manifest(name=recipe.name, architecture=recipe.model, styles=recipe.styles, clip=space.spec)
    network = build_network(recipe.model, manifest.sizes(len(tokenizer)))
    network.visual.standardize_grid.fit(features.grid.cpu())
    network.visual.standardize_vector.fit(features.vector.cpu())
    bundle = Bundle(manifest, network, tokenizer, dictionary)
    if recipe.training and recipe.training.words_from_keywords:
        _seed_words(bundle, texts)
    return bundle


def with_styles(bundle: Bundle, styles: Sequence[str], adapter_rank: int = 0) -> Bundle:
    """The same captions in the old styles. A new style starts as a copy of the first."""
    old = bundle.manifest
    styles = tuple(dict.fromkeys([*old.styles, *styles]))
    if len(styles) > len(old.styles) and not old.architecture.style_token and not adapter_rank:
        raise DataError("That bundle was trained with style_token = false, so it cannot learn a new style.")
    rank = old.architecture.adapter_rank or adapter_rank
    architecture = replace(old.architecture, adapter_rank=rank)
    manifest = old.model_copy(update={"styles": styles, "architecture": architecture})
    network = build_network(architecture, manifest.sizes(len(bundle.tokenizer)))
    weights = network.state_dict()
    for name, tensor in bundle.network.state_dict().items():
        weights[name][: len(tensor)] = tensor
        weights[name][len(tensor) :] = tensor[0]  # Only tensors with a row for each style have grown.
    return replace(bundle, manifest=manifest, network=network.eval())


@torch.no_grad()
def _seed_words(bundle: Bundle, texts: Sequence[str]) -> None:
    """Start words at their CLIP vectors and frequencies, which a short run would have no time to learn."""
    table, tokenizer, dictionary = bundle.network.words.weight, bundle.tokenizer, bundle.dictionary
    table.copy_(F.normalize(torch.randn_like(table), dim=-1))
    tokens = [tokenizer.whole_word(word) for word in dictionary.words]
    if rows := [row for row, token in enumerate(tokens) if token is not None]:
        vectors = torch.from_numpy(dictionary.vectors[rows])
        left, strengths, _ = torch.linalg.svd(vectors - vectors.mean(dim=0), full_matrices=False)
        components = (left * strengths.sqrt())[:, : table.shape[1]]  # Half whitened.
        ids = [token for token in tokens if token is not None]
        table[ids, : components.shape[1]] = F.normalize(components, dim=-1)
    table *= 0.6
    used = torch.tensor([token for text in texts for token in (*tokenizer.encode(text), END)])
    frequencies = (used.bincount(minlength=len(tokenizer)) + 1).log()
    bundle.network.output_bias.copy_(0.7 * (frequencies - frequencies.mean()))
