"""Training the head that says which things are in a photo."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.bundle.dictionary import Dictionary
from unicap.model.contract.things import Things
from unicap.model.encoders.features import ImageFeatures
from unicap.model.perception.head import ThingsHead
from unicap.model.text.english import plural
from unicap.model.text.sentences import FUNCTION_WORDS
from unicap.train.evaluation.metrics.objects import ObjectNames
from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.progress import progress_bar
from unicap.train.recognition.photos import Photo

_LEAST_PHOTOS = 15  # That a word is used of, for it to get an output.
_EPOCHS, _BATCH, _LEARNING_RATE = 7, 128, 1.5e-3
_ZERO_SHOT_SPREAD = 0.7  # The deviation of the logits that the word vectors give before any training.


def choose_things(photos: Sequence[Photo], names: ObjectNames, synonyms: Sequence[str]) -> Things:
    uses = Counter(word for photo in photos for word in set(tokenize(" ".join(photo.captions))))
    plain = [word for word in uses if word.isascii() and word.isalpha() and word not in FUNCTION_WORDS]
    singular = {plural(word): word for word in plain if plural(word) != word and uses[word] > 2}
    word_of, totals = {word: singular.get(word, word) for word in sorted(plain)}, Counter[str]()
    for form, word in word_of.items():
        totals[word] += uses[form]
    words = tuple(word for word, count in totals.most_common() if count >= _LEAST_PHOTOS and len(word) > 1)

    single = {form for name in synonyms for form in (name, plural(name))}
    object_of = {form: found[0] for form in sorted(single) if len(found := names.mentions(form)) == 1}
    # Pairs such as "baby elephant", which name less than their two words do.
    texts = (tokenize(caption) for photo in photos for caption in photo.captions)
    for pair in sorted({pair for text in texts for pair in pairwise(text)}):
        apart = [object_of[word] for word in pair if word in object_of]
        if apart and len(together := names.mentions(" ".join(pair))) < len(apart):
            object_of[" ".join(pair)] = "".join(together)
    return Things(
        objects=tuple(sorted(set(object_of.values()) - {""})),
        words=words,
        object_of=object_of,
        word_of={form: word for form, word in word_of.items() if word in set(words)},
    )


def train_head(
    things: Things, photos: Sequence[Photo], features: ImageFeatures, dictionary: Dictionary
) -> ThingsHead:
    torch.manual_seed(0)
    targets, count = torch.stack([_targets(things, photo) for photo in photos]), len(things.objects)
    # Five captions say more of a word's chance than one does.
    trust = torch.tensor([len(photo.captions) for photo in photos]).sqrt()[:, None]
    listed = torch.tensor([photo.objects is not None for photo in photos])
    shares = torch.cat([targets[listed, :count].mean(dim=0), targets[:, count:].mean(dim=0)])
    head = _untrained(things, features, dictionary, shares)
    slow = [head.direct.weight]
    rest = [weight for weight in head.parameters() if weight is not slow[0]]
    optimizer = torch.optim.AdamW(
        [{"params": rest, "weight_decay": 0.3}, {"params": slow, "weight_decay": 0}]
    )
    batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(photos)).split(_BATCH)]
    rates = [_LEARNING_RATE, _LEARNING_RATE / 5]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, len(batches), pct_start=0.1)
    with progress_bar("Training the head", len(batches)) as advance:
        for rows in batches:
            logits, _ = head(features.grid[rows].float(), features.vector[rows])
            losses = F.binary_cross_entropy_with_logits(logits, targets[rows], reduction="none")
            optimizer.zero_grad()
            total = losses[listed[rows], :count].sum() + 0.5 * (losses[:, count:] * trust[rows]).sum()
            (total / len(rows)).backward()
            optimizer.step()
            schedule.step()
            advance(1)
    return head.eval()


def _targets(things: Things, photo: Photo) -> Tensor:
    said = Counter(word for caption in photo.captions for word in set(things.words_in(caption)))
    there = [float(name in (photo.objects or ())) for name in things.objects]
    return torch.tensor(there + [said[word] / len(photo.captions) for word in things.words])


@torch.no_grad()
def _untrained(things: Things, features: ImageFeatures, dictionary: Dictionary, shares: Tensor) -> ThingsHead:
    head = ThingsHead(things, features.grid.shape[2], features.vector.shape[1])
    head.standardize_grid.fit(features.grid[:: 1 + len(features.grid) // 500].float())
    head.standardize_vector.fit(features.vector)
    place = {word: at for at, word in enumerate(dictionary.words)}
    rows = torch.tensor([place.get(word, -1) for word in (*things.objects, *things.words)])
    vectors = torch.from_numpy(dictionary.vectors)
    weights = (vectors[rows] - vectors.mean(dim=0)) * head.standardize_vector.deviation
    spread = (head.standardize_vector(features.vector) @ weights.T).std(dim=0)
    head.direct.weight.copy_(weights * (_ZERO_SHOT_SPREAD / spread * (rows >= 0))[:, None])
    head.output.bias.copy_(shares.logit(1e-4))
    return head
