"""Wrote 72546e6/bundle and 72546e6/bundle.json. It runs on that commit's code, from the root of a checkout:

PYTHONPATH=. python PATH/TO/write_bundle.py PATH/TO/72546e6

The network learns its sentences by heart, so that they are sound ones, which no rule of the search touches.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from behaviour import behaviour
from captions import captions

from tests.toys import ToyEncoder, toy_bundle, toy_pixels
from unicap.model.bundle.dictionary import Traits
from unicap.model.bundle.folder import load_bundle, save_bundle
from unicap.model.contract.proper_name import ProperName
from unicap.model.network import Prompt
from unicap.model.perception.keywords import KeywordIndex
from unicap.model.text.style_writing import StyleWriting
from unicap.model.text.tokenizer import END

# By style, then by picture.
SENTENCES = (("a dog on the beach", "a man eating pizza"), ("red dog with a cat", "woman on the train"))


def learn(bundle):
    features, encode = ToyEncoder().encode(toy_pixels(2)), bundle.tokenizer.encode
    found = KeywordIndex(bundle.dictionary).search(features.vector.numpy(), 5)
    optimizer = torch.optim.Adam(bundle.network.parameters(), 0.02)
    for _ in range(150):
        for style, row in np.ndindex(2, 2):
            room, tokens = bundle.network.config.keyword_tokens, [*encode(SENTENCES[style][row]), END]
            prompt = Prompt.build([[encode(one.word) for one in found[row]]], [style], room)
            seen = features.grid[[row]], features.vector[[row]]
            log_probs = bundle.network(*seen, prompt, torch.tensor([tokens]))
            (-log_probs[range(len(tokens)), tokens].sum()).backward()
        optimizer.step()
        optimizer.zero_grad()


def main(root):
    bundle = toy_bundle(width=16, decoder_layers=1, marks=True, adapter_rank=2, tie_embeddings=True)
    words = (*bundle.dictionary.words[:-1], "Turning Torso")
    rows = np.arange(len(words))
    traits = Traits(np.linspace(0, -0.2, len(words), dtype=np.float32), rows % 2 == 0, rows < 2)
    bundle = replace(bundle, dictionary=replace(bundle.dictionary, words=words, traits=traits))
    learn(bundle)
    writing = StyleWriting(case="title", final_stop=False, spellings={"dog": "DOG"})
    name = ProperName("Turning Torso", "the", "tower", "landmark")
    save_bundle(bundle.with_manifest(writing={"web-collected": writing}, names=(name,)), root / "bundle")
    stored = load_bundle(root / "bundle")
    expected = behaviour(stored) | {"captions": captions(stored, toy_pixels(2))}
    (root / "bundle.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
