"""Runs on the released code and on today's alike."""

import torch

from tests.toys import ToyEncoder, toy_pixels
from unicap.model.network import Prompt
from unicap.model.perception.keywords import KeywordIndex


def behaviour(bundle):
    """What depends on each of its files, and not on the rules of the search."""
    features, tokens = ToyEncoder().encode(toy_pixels(1)), bundle.tokenizer.encode("a toucan on the beach")
    keywords = [one.word for one in KeywordIndex(bundle.dictionary).search(features.vector.numpy(), 5)[0]]
    prompt = Prompt.build(
        [list(map(bundle.tokenizer.encode, keywords))], [1], bundle.network.config.keyword_tokens
    )
    log_probs = bundle.network(features.grid, features.vector, prompt, torch.tensor([tokens]))
    return {"keywords": keywords, "log_probs": log_probs[range(len(tokens)), tokens].tolist()}
