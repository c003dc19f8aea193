"""All that is recognised in a batch of pictures. docs/recognition.md describes its files."""

import gzip
import hashlib
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor

from model.api.reply import Keyword
from model.arrays import Floats
from model.bundle import Bundle
from model.encoders.spec import ClipSpec
from model.features import ImageFeatures
from model.keywords import Name
from model.recognition.goods import GOODS, goods_prompts
from model.recognition.names import (
    CANDIDATES,
    FAME,
    Match,
    Recognised,
    Standing,
    makers,
    may_be_printed,
    read_names,
    recognise_maker,
)
from model.recognition.proper_name import ProperName
from model.recognition.questions import Questions, View, read_prompts
from model.recognition.tags import Lineage, Tagger
from model.recognition.things import Seen, Things, ThingsHead

RECOGNITION = Path(__file__).parents[1] / "extras" / "recognition"

# A word is held back by this much for each unit that its logit is under the second figure, up to the third.
_OBJECT_HOLDBACK = (1.5, 0.5, 4.0)
_WORD_HOLDBACK = (1.0, -2.0, 3.0)
_PARENT_HOLDBACK = 3.0
_SIGN = 0.75  # A photo is read if its captions would speak of a sign this often.


@dataclass(frozen=True)
class Findings:
    view: View
    cosines: Floats  # With each prompt of the questions.
    matches: tuple[Match, ...]
    maker: Recognised | None
    seen: Seen

    @property
    def text_matters(self) -> bool:
        return (
            self.view.text_matters or may_be_printed(self.matches) or self.seen.word_chance("sign") >= _SIGN
        )


def suits(spec: ClipSpec, folder: Path = RECOGNITION) -> bool:
    """The vectors and the head mean something only with the encoder that made them."""
    return bool(json.loads((folder / "manifest.json").read_bytes())["encoder"] == spec.fingerprint)


def embedded_texts(folder: Path) -> dict[str, list[str]]:
    """Those of each tensor in `vectors.safetensors`."""
    listed = read_names(folder / "names")
    kinds, goods = sorted({name.kind for name, _ in listed}), [one.word for one in GOODS.values()]
    return {
        "prompts": [text for _, _, text in read_prompts(folder / "questions.toml")],
        "names": [name.prompt for name, _ in listed],
        "goods": goods_prompts(makers(listed)),
        # A name has to fit better than these, and than the prompts for photos.
        "ordinary": [f"a photo of a {kind}" for kind in kinds],
        "unbranded": [*goods, *(f"a photo of {word}" for word in (*goods, "doughnuts"))],
    }


def texts_digest(folder: Path) -> str:
    """Of all that `vectors.safetensors` was made from, to show when it has to be made again."""
    texts = itertools.chain.from_iterable(embedded_texts(folder).values())
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def read_things(folder: Path) -> Things:
    return Things.model_validate_json(gzip.decompress((folder / "things.json.gz").read_bytes()))


class Recognizer:
    def __init__(self, bundle: Bundle, device: torch.device, folder: Path = RECOGNITION) -> None:
        spec, stored = bundle.manifest.clip, safetensors.torch.load_file(folder / "vectors.safetensors")
        prompts, listed = read_prompts(folder / "questions.toml"), read_names(folder / "names")
        self.questions, self.tagger = Questions(prompts), Tagger(_read_lineages(folder / "broader.tsv.gz"))
        self._prompts = F.normalize(stored["prompts"].float()).to(device)
        photos = self._prompts[[question == "photo" for question, _, _ in prompts]]
        self._ordinary = torch.cat([photos, F.normalize(stored["ordinary"].float()).to(device)])

        # A bundle's own names take the place of listed ones that are spelt the same.
        own, dictionary = bundle.manifest.names, bundle.dictionary
        replaced = {name.name.casefold() for name in own}
        kept = [row for row, (name, _) in enumerate(listed) if name.name.casefold() not in replaced]
        self._names: list[tuple[ProperName, Standing]] = [listed[row] for row in kept]
        self._names += [(name, "famous") for name in own]
        added = torch.from_numpy(dictionary.vectors[[dictionary.words.index(name.name) for name in own]])
        self._name_vectors = torch.cat([F.normalize(stored["names"][kept].float()), added]).to(device)
        self._makers, self._goods = makers(listed), F.normalize(stored["goods"].float()).to(device)
        self._unbranded = torch.cat([self._ordinary, F.normalize(stored["unbranded"].float()).to(device)])
        self._fame = torch.tensor(
            [FAME * (standing == "famous") for _, standing in self._names], device=device
        )

        self._things = things = read_things(folder)
        with torch.random.fork_rng(devices=[]):
            self._head = ThingsHead(things, spec.grid_width, spec.vector_width)
        self._head.load_state_dict(safetensors.torch.load_file(folder / "things.safetensors"))
        self._head.to(device).eval()
        self._device, self._vocabulary = device, len(bundle.tokenizer)
        self._whole_word = bundle.tokenizer.whole_word
        self._guarded = [
            (_token_rows(bundle, {word: rows.get(name) for word, name in forms.items()}).to(device), holdback)
            for forms, rows, holdback in (
                (things.object_of, things.object_rows, _OBJECT_HOLDBACK),
                (things.word_of, things.word_rows, _WORD_HOLDBACK),
            )
        ]

    @torch.inference_mode()
    def look(self, features: ImageFeatures) -> list[Findings]:
        """The grid may be pooled to any side."""
        grid, vector = features.grid.to(self._device).float(), features.vector.to(self._device)
        logits, places = self._head(grid, vector)
        scores, rows = (vector @ self._name_vectors.T + self._fame).topk(CANDIDATES)
        leads = scores - (vector @ self._ordinary.T).amax(dim=1, keepdim=True)
        arrays = (part.cpu().numpy() for part in (vector @ self._prompts.T, logits.sigmoid(), places))
        return [
            Findings(
                self.questions.view(cosines),
                cosines,
                tuple(map(self._match, *named)),
                maker,
                Seen(self._things, chances, cells),
            )
            for cosines, chances, cells, maker, *named in zip(
                *arrays,
                self._best_makers(vector),
                rows.tolist(),
                scores.tolist(),
                leads.tolist(),
                strict=True,
            )
        ]

    def _best_makers(self, vector: Tensor) -> list[Recognised | None]:
        scores, rows = (vector @ self._goods.T).topk(2)
        leads = scores - (vector @ self._unbranded.T).amax(dim=1, keepdim=True)
        return [
            recognise_maker(
                *(Match(self._makers[row], "known", *rest) for row, *rest in zip(*two, strict=True))
            )
            for two in zip(rows.tolist(), scores.tolist(), leads.tolist(), strict=True)
        ]

    def _match(self, row: int, score: float, lead: float) -> Match:
        name, standing = self._names[row]
        return Match(name, standing, score, lead)

    def holdback(
        self, findings: Sequence[Findings], keywords: Sequence[Sequence[Keyword]], wanted: Sequence[bool]
    ) -> Tensor:
        """[images, vocabulary]: what to take from the score of each word that a picture does not support."""
        logits = (
            torch.from_numpy(np.stack([one.seen.chances for one in findings])).to(self._device).logit(1e-6)
        )
        penalties = logits.new_zeros(len(findings), self._vocabulary)
        for (guarded, rows), (weight, enough, most) in self._guarded:
            penalties[:, guarded] += weight * (enough - logits[:, rows]).clamp(0, most)
        # The decoder would rather begin with "a bird", and then has to put the toucan somewhere else.
        for row, found in enumerate(keywords):
            for name in (one.word for one in found[:1] if isinstance(one, Name)):
                parents = (term for term in self.tagger.broader(name) if term not in name.split())
                tokens = [token for term in parents if (token := self._whole_word(term)) is not None]
                penalties[row, tokens] += _PARENT_HOLDBACK
        # In a picture unlike its own photos the head doubts nearly every word, and grammar would suffer.
        trust = [want * (1 + one.seen.familiarity**2) / 2 for one, want in zip(findings, wanted, strict=True)]
        return penalties * torch.tensor(trust, device=self._device)[:, None]


def _token_rows(bundle: Bundle, rows: dict[str, int | None]) -> Tensor:
    """[2, N]: the tokens that are a whole word, and the head's output for each."""
    pairs = [(bundle.tokenizer.whole_word(word), row) for word, row in rows.items()]
    return torch.tensor([pair for pair in pairs if None not in pair], dtype=torch.long).view(-1, 2).T


def _read_lineages(path: Path) -> dict[str, Lineage]:
    """Each line has a word and then its broader terms. An = before the first marks a synonym."""
    rows = (line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines())
    return {
        word: Lineage(tuple(term.removeprefix("=") for term in terms), any("=" in term for term in terms))
        for word, *terms in rows
    }
