"""The tensors of recognition: a batch's cosines with the stored texts, and the head's chances."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.arrays import Floats
from unicap.model.contract.facts import LETTERED_KINDS, SCENE_KINDS
from unicap.model.contract.guesses import Guess
from unicap.model.contract.later import Later
from unicap.model.contract.sight import Entry, Evidence, as_matches
from unicap.model.contract.things import Seen
from unicap.model.encoders.features import ImageFeatures, as_array
from unicap.model.network.packed import pack_linears
from unicap.model.perception.context import own_phrases
from unicap.model.perception.head import ThingsHead, from_stored
from unicap.model.perception.keywords import Ranked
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
from unicap.model.perception.thresholds import (
    FAME,
    LEAD_OVER_LIST,
    LETTERED_LEAD,
    OBJECT_HOLDBACK,
    PARENT_HOLDBACK,
    WORD_HOLDBACK,
)

_CANDIDATES = 12


class Recognizer:
    def __init__(
        self, bundle: Bundle, device: torch.device, folder: Path = RECOGNITION, packed: bool = False
    ) -> None:
        """`packed` keeps the matrices in fp16, which a CPU reads in half the time."""
        stored = safetensors.torch.load_file(folder / "vectors.safetensors")
        subjects = safetensors.torch.load_file(folder / "subjects.safetensors")
        stored = {name: F.normalize(rows.float()) for name, rows in (stored | subjects).items()}
        self.lookalikes = Lookalikes(read_groups(folder / "lookalikes.txt"))
        self._listed = Subjects(read_groups(folder / "subjects.txt"))
        prompts, listed = read_prompts(folder / "questions.toml"), read_names(folder / "names")
        self.tagger = Tagger(read_lineages(folder))
        photos = stored["prompts"][[question == "photo" for question, _, _ in prompts]]
        self._lettered, self._pictorial = (
            np.flatnonzero([question in kinds for question, _, _ in prompts])
            for kinds in (LETTERED_KINDS, (*SCENE_KINDS, "other"))
        )
        self._makers: list[Entry] = [
            (one.name, one.article, one.kind, one.group, "known") for one in makers(listed)
        ]

        # A bundle's own names take the place of listed ones that are spelt the same.
        own, dictionary, spec = bundle.manifest.names, bundle.dictionary, bundle.manifest.clip
        replaced = {name.name.casefold() for name in own}
        kept = [row for row, (name, _) in enumerate(listed) if name.name.casefold() not in replaced]
        names = [*(listed[row] for row in kept), *((name, "famous") for name in own)]
        self._names: list[Entry] = [
            (one.name, one.article, one.kind, one.group, standing) for one, standing in names
        ]
        self._fame = torch.tensor([FAME * (one == "famous") for _, one in names], device=device)
        added = torch.from_numpy(dictionary.vectors[[dictionary.words.index(name.name) for name in own]])

        tables = [
            *(stored["prompts"], stored["subjects"], subjects["traits"].float()),
            *(torch.cat([stored["names"][kept], added]), torch.cat([photos, stored["ordinary"]])),
            *(stored["goods"], stored["unbranded"]),
        ]
        self._sizes = [len(table) for table in tables]
        self._things = things = read_things(folder)
        with torch.random.fork_rng(devices=[]):
            head = ThingsHead(things, spec.grid_width, spec.vector_width)
        head.load_state_dict(from_stored(safetensors.torch.load_file(folder / "things.safetensors")))
        texts = nn.Linear(spec.vector_width, sum(self._sizes), bias=False, device="meta")
        texts.weight = nn.Parameter(torch.cat(tables))
        self._networks = nn.ModuleDict({"head": head, "texts": texts}).to(device).eval()
        if packed:
            pack_linears(self._networks)
        self._margin = bundle.manifest.naming_margin
        self._device, self._tokenizer, self._objects = device, bundle.tokenizer, len(things.objects)
        self._guarded = [
            (self._token_rows({word: rows.get(name) for word, name in forms.items()}), holdback)
            for forms, rows, holdback in (
                (things.object_of, things.object_rows, OBJECT_HOLDBACK),
                (things.word_of, things.word_rows, WORD_HOLDBACK),
            )
        ]

    def look(self, features: ImageFeatures) -> list[Evidence]:
        """The grid may be pooled to any side."""
        cosines, subjects, traits, chances, places, *best = self.measure(features)
        names, makers = (
            [
                Later(as_matches, [listed[row] for row in rows], scores, rival)
                for rows, scores, rival in zip(*(one.tolist() for one in found), strict=True)
            ]
            for listed, found in ((self._names, best[:3]), (self._makers, best[3:]))
        )
        return list(map(Evidence, cosines, names, makers, chances, places, subjects, traits))

    def surely_lettered(self, evidence: Sequence[Evidence]) -> list[bool]:
        """For each picture, whether it is plainly of a kind that is captioned from its own text."""
        cosines = np.stack([one.cosines for one in evidence])
        leads = cosines[:, self._lettered].max(axis=1) - cosines[:, self._pictorial].max(axis=1)
        return list(leads > LETTERED_LEAD)

    @torch.inference_mode()
    def measure(self, features: ImageFeatures) -> list[NDArray[Any]]:
        """Last come the best names' rows and scores and the best ordinary score, and the same for makers."""
        grid, vector = features.grid.to(self._device).float(), features.vector.to(self._device)
        logits, places = self._networks["head"](grid, vector)
        cosines, subjects, traits, names, ordinary, goods, unbranded = self._networks["texts"](vector).split(
            self._sizes, dim=1
        )
        found = [cosines, subjects, traits, logits.sigmoid(), places.half()]
        for scores, count, rivals in (
            (names + self._fame, _CANDIDATES, [ordinary]),
            (goods, 2, [ordinary, unbranded]),
        ):
            found += [*reversed(scores.topk(count)), torch.cat(rivals, dim=1).amax(dim=1)]
        return list(map(as_array, found))

    def with_naming_checked(self, ranked: Ranked, evidence: Evidence) -> Ranked:
        """A name stands only if the list of subjects agrees with it, or has nothing as good.

        An animal's then needs no margin over the other keywords. A word that the bundle's owner added needs
        only that margin.
        """
        if self._margin is None or not ranked.is_thing or self.tagger.is_added(word := ranked.words[0]):
            return ranked
        if not (ranked.is_named or "animal" in self.tagger.broader(word)):
            return ranked
        best = int(evidence.subjects.argmax())
        leads = ranked.scores[0] - evidence.subjects[best] >= LEAD_OVER_LIST * self._margin
        return ranked._replace(is_named=bool(leads) or word == self._listed.noun_of(best))

    def own_phrases(self, context: str, evidence: Evidence) -> list[Guess]:
        seen = Seen(self._things, evidence.chances, evidence.places)
        return own_phrases(context, self._listed, evidence.subjects, seen)

    def holdback(self, evidence: Sequence[Evidence], names: Sequence[str], wanted: Sequence[bool]) -> Tensor:
        """[images, vocabulary]: what to take from the score of each word that a picture does not support.

        `names` has each image's keyword that is a `Name`, or nothing.
        """
        # The decoder would rather begin with "a bird", and then has to put the toucan somewhere else.
        parents = [(row, token) for row, name in enumerate(names) if name for token in self._parents(name)]
        return self.penalties(np.stack([one.chances for one in evidence]), parents, wanted)

    def penalties(self, found: Floats, parents: Sequence[tuple[int, int]], wanted: Sequence[bool]) -> Tensor:
        chances = torch.from_numpy(found).to(self._device)
        logits, penalties = chances.logit(1e-6), chances.new_zeros(len(found), len(self._tokenizer))
        for (guarded, rows), (weight, enough, most) in self._guarded:
            penalties[:, guarded] += weight * (enough - logits[:, rows]).clamp(0, most)
        images, tokens = torch.tensor(parents, dtype=torch.long, device=self._device).view(-1, 2).T
        penalties[images, tokens] += PARENT_HOLDBACK
        # In a picture unlike its own photos the head doubts nearly every word, and grammar would suffer.
        trust = (1 + chances[:, : self._objects].amax(dim=1) ** 2) / 2
        return penalties * (trust * torch.tensor(wanted, device=self._device))[:, None]

    def _parents(self, name: str) -> list[int]:
        terms = (term for term in self.tagger.broader(name) if term not in name.split())
        return [token for token in map(self._tokenizer.whole_word, terms) if token is not None]

    def _token_rows(self, rows: dict[str, int | None]) -> Tensor:
        """[2, N]: the tokens that are a whole word, and the head's output for each."""
        pairs = [(self._tokenizer.whole_word(word), row) for word, row in rows.items()]
        known = [pair for pair in pairs if None not in pair]
        return torch.tensor(known, dtype=torch.long, device=self._device).view(-1, 2).T
