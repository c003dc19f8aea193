"""The vectors of the dictionary of subjects, and the starter's keywords brought up to date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from unicap.model.bundle.dictionary import Dictionary, Traits
from unicap.model.perception.stored import read_groups, read_traits, subject_prompt, subjects_digest

Embed = Callable[[Sequence[str]], Tensor]

_PRIOR = -0.008  # As for a word that only one of the recipe's lists has.


def to_int8(rows: Tensor) -> Tensor:
    """Unit vectors need no stored scale: loading normalises them again."""
    return (127 * rows / rows.abs().amax(dim=1, keepdim=True)).round().to(torch.int8)


def write_subjects(folder: Path, embed: Embed) -> None:
    def change(pairs: Sequence[tuple[str, str]]) -> Tensor:
        plain, described = (embed(list(map(subject_prompt, phrases))) for phrases in zip(*pairs, strict=True))
        return (described - plain).mean(dim=0)

    tensors = {
        "subjects": to_int8(embed(list(map(subject_prompt, read_groups(folder / "subjects.txt"))))),
        "traits": torch.stack(list(map(change, read_traits(folder / "traits.toml").values()))).half(),
    }
    safetensors.torch.save_file(tensors, folder / "subjects.safetensors", {"texts": subjects_digest(folder)})


def word_list(name: str) -> list[str]:
    return files("unicap.train.keywords").joinpath(name).read_text("utf-8").splitlines()


def renewed(dictionary: Dictionary, embed: Embed) -> Dictionary:
    """Without the words that nobody says, and with today's. The decoder copies either without training."""
    unsaid, known, traits = set(word_list("unsaid_words.txt")), set(dictionary.words), dictionary.traits
    assert traits is not None
    kept = [row for row, word in enumerate(dictionary.words) if word not in unsaid]
    new = [word for word in word_list("modern_words.txt") if word not in known]
    added = [embed([dictionary.template.format(word) for word in new]).numpy()] if new else []
    more = (0, len(new))
    return replace(
        dictionary,
        words=(*(dictionary.words[row] for row in kept), *new),
        vectors=np.concatenate([dictionary.vectors[kept], *added]),
        traits=Traits(
            np.pad(traits.priors[kept], more, constant_values=_PRIOR),
            np.pad(traits.things[kept], more, constant_values=True),
            np.pad(traits.everyday[kept], more),
        ),
    )
