"""The tensors of recognition: a batch's cosines with the stored texts, and the head's chances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.facts import Name
from unicap.model.contract.guesses import Guess
from unicap.model.contract.proper_name import ProperName
from unicap.model.contract.reply import Keyword
from unicap.model.contract.sight import Evidence, Match, Standing
from unicap.model.contract.things import Seen
from unicap.model.encoders.features import ImageFeatures
from unicap.model.perception.context import own_phrases
from unicap.model.perception.head import ThingsHead
from unicap.model.perception.lookalikes import Lookalikes
from unicap.model.perception.stored import (
    RECOGNITION,
    makers,
    read_groups,
    read_lineages,
    read_names,
    read_prompts,
    read_things,
)
from unicap.model.perception.subjects import Subjects
from unicap.model.perception.tags import Tagger
from unicap.model.perception.thresholds import FAME, OBJECT_HOLDBACK, PARENT_HOLDBACK, WORD_HOLDBACK

_CANDIDATES = 12

Listed = Sequence[tuple[ProperName, Standing]]


class Recognizer:
    def __init__(self, bundle: Bundle, device: torch.device, folder: Path = RECOGNITION) -> None:
        stored = safetensors.torch.load_file(folder / "vectors.safetensors")
        stored = {name: F.normalize(rows.float()).to(device) for name, rows in stored.items()}
        subjects = safetensors.torch.load_file(folder / "subjects.safetensors")
        self._subjects = F.normalize(subjects["subjects"].float()).to(device)
        self._traits = subjects["traits"].float().to(device)
        self.lookalikes = Lookalikes(read_groups(folder / "lookalikes.txt"))
        self._listed = Subjects(read_groups(folder / "subjects.txt"))
        prompts, listed = read_prompts(folder / "questions.toml"), read_names(folder / "names")
        self.tagger, self._prompts = Tagger(read_lineages(folder)), stored["prompts"]
        photos = self._prompts[[question == "photo" for question, _, _ in prompts]]
        self._ordinary = torch.cat([photos, stored["ordinary"]])
        self._makers: Listed = [(name, "known") for name in makers(listed)]
        self._goods, self._unbranded = stored["goods"], torch.cat([self._ordinary, stored["unbranded"]])

        # A bundle's own names take the place of listed ones that are spelt the same.
        own, dictionary, spec = bundle.manifest.names, bundle.dictionary, bundle.manifest.clip
        replaced = {name.name.casefold() for name in own}
        kept = [row for row, (name, _) in enumerate(listed) if name.name.casefold() not in replaced]
        self._names: Listed = [*(listed[row] for row in kept), *((name, "famous") for name in own)]
        added = torch.from_numpy(dictionary.vectors[[dictionary.words.index(name.name) for name in own]])
        self._name_vectors = torch.cat([stored["names"][kept], added.to(device)])
        self._fame = torch.tensor([FAME * (one == "famous") for _, one in self._names], device=device)

        self._things = things = read_things(folder)
        with torch.random.fork_rng(devices=[]):
            self._head = ThingsHead(things, spec.grid_width, spec.vector_width)
        self._head.load_state_dict(safetensors.torch.load_file(folder / "things.safetensors"))
        self._head.to(device).eval()
        self._device, self._tokenizer, self._objects = device, bundle.tokenizer, len(things.objects)
        self._guarded = [
            (self._token_rows({word: rows.get(name) for word, name in forms.items()}), holdback)
            for forms, rows, holdback in (
                (things.object_of, things.object_rows, OBJECT_HOLDBACK),
                (things.word_of, things.word_rows, WORD_HOLDBACK),
            )
        ]

    @torch.inference_mode()
    def look(self, features: ImageFeatures) -> list[Evidence]:
        """The grid may be pooled to any side."""
        grid, vector = features.grid.to(self._device).float(), features.vector.to(self._device)
        logits, places = self._head(grid, vector)
        names = vector @ self._name_vectors.T + self._fame
        return list(
            map(
                Evidence,
                (vector @ self._prompts.T).cpu().numpy(),
                _best(self._names, names, vector @ self._ordinary.T, _CANDIDATES),
                _best(self._makers, vector @ self._goods.T, vector @ self._unbranded.T, 2),
                logits.sigmoid().cpu().numpy(),
                places.cpu().numpy(),
                (vector @ self._subjects.T).cpu().numpy(),
                (vector @ self._traits.T).cpu().numpy(),
            )
        )

    def own_phrases(self, context: str, evidence: Evidence) -> list[Guess]:
        seen = Seen(self._things, evidence.chances, evidence.places)
        return own_phrases(context, self._listed, evidence.subjects, seen)

    def holdback(
        self, evidence: Sequence[Evidence], keywords: Sequence[Sequence[Keyword]], wanted: Sequence[bool]
    ) -> Tensor:
        """[images, vocabulary]: what to take from the score of each word that a picture does not support."""
        chances = torch.from_numpy(np.stack([one.chances for one in evidence])).to(self._device)
        logits, penalties = chances.logit(1e-6), chances.new_zeros(len(evidence), len(self._tokenizer))
        for (guarded, rows), (weight, enough, most) in self._guarded:
            penalties[:, guarded] += weight * (enough - logits[:, rows]).clamp(0, most)
        # The decoder would rather begin with "a bird", and then has to put the toucan somewhere else.
        for row, found in enumerate(keywords):
            for name in (one.word for one in found[:1] if isinstance(one, Name)):
                parents = (term for term in self.tagger.broader(name) if term not in name.split())
                tokens = [token for token in map(self._tokenizer.whole_word, parents) if token is not None]
                penalties[row, tokens] += PARENT_HOLDBACK
        # In a picture unlike its own photos the head doubts nearly every word, and grammar would suffer.
        trust = (1 + chances[:, : self._objects].amax(dim=1) ** 2) / 2
        return penalties * (trust * torch.tensor(wanted, device=self._device))[:, None]

    def _token_rows(self, rows: dict[str, int | None]) -> Tensor:
        """[2, N]: the tokens that are a whole word, and the head's output for each."""
        pairs = [(self._tokenizer.whole_word(word), row) for word, row in rows.items()]
        known = [pair for pair in pairs if None not in pair]
        return torch.tensor(known, dtype=torch.long, device=self._device).view(-1, 2).T


def _best(listed: Listed, cosines: Tensor, ordinary: Tensor, count: int) -> list[tuple[Match, ...]]:
    """Each image's best names. `ordinary` has its cosines with the words that a name has to beat."""
    scores, rows = cosines.topk(count)
    leads = scores - ordinary.amax(dim=1, keepdim=True)
    return [
        tuple(
            Match(listed[row][0], listed[row][1], score, lead)
            for row, score, lead in zip(*image, strict=True)
        )
        for image in zip(rows.tolist(), scores.tolist(), leads.tolist(), strict=True)
    ]
