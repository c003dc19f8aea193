"""Teaching a local teacher to write like a set of captions. Its vision tower stays as it is."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from pathlib import Path
from random import Random

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from unicap.model.contract.errors import DataError, ImageError
from unicap.model.images import decode_whole
from unicap.model.runtime.files import atomic_path
from unicap.model.text.escaping import as_line
from unicap.train.labelling.local import LocalTeacher
from unicap.train.labelling.settings import LabelSettings
from unicap.train.progress import progress_bar, say
from unicap.train.sources import Sample, Source, read_source

_IGNORED = -100  # The label that transformers leaves out of the loss.
_RECORD = "unicap.json"


def tuned_teacher(data: Path, settings: LabelSettings) -> LocalTeacher:
    """The tuned model is kept beside the labels, so a resumed run does not tune again."""
    folder = settings.out.with_name(f"{settings.out.name}.teacher")
    record = settings.labeller | {
        key: getattr(settings, key)
        for key in ("tune_steps", "tune_batch_size", "tune_learning_rate", "tune_split")
    }
    if not folder.exists():
        pairs = _pairs(data, settings)
        teacher = LocalTeacher(settings.teacher, settings)
        if not teacher.chats:
            raise DataError(f"{settings.teacher} has no chat template, which tuning needs. Remove --tune-on.")
        _tune(teacher, pairs, settings)
        with atomic_path(folder) as draft:
            teacher.model.save_pretrained(draft)
            teacher.processor.save_pretrained(draft)
            (draft / _RECORD).write_text(json.dumps(record))
        say(f"Wrote the tuned teacher {folder}")
    elif not (folder / _RECORD).is_file() or json.loads((folder / _RECORD).read_bytes()) != record:
        raise DataError(
            f"{folder} was tuned in another way. Repeat the earlier flags, or name another --out."
        )
    return LocalTeacher(str(folder), settings)


def _pairs(data: Path, settings: LabelSettings) -> Iterator[tuple[Sample, str]]:
    """Without end, in a new order each time. Only as many as the steps can use are read."""
    source = Source(
        path=data, images=settings.tune_images, split=settings.tune_split, encoding=settings.encoding
    )
    samples = (one for one in read_source(source) if isinstance(one, Sample) and one.image is not None)
    most = settings.tune_steps * settings.tune_batch_size
    if not (pairs := list(islice(((one, text) for one in samples for text in one.captions), most))):
        raise DataError(f"{data} has no captioned images. Give --tune-on a source that has.")
    say(f"Tuning on {len(pairs):,} pairs")
    random = Random(settings.seed)
    return (pair for _ in count() for pair in random.sample(pairs, len(pairs)))


def _tune(teacher: LocalTeacher, pairs: Iterator[tuple[Sample, str]], settings: LabelSettings) -> None:
    model, steps, device = teacher.model.float().train(), settings.tune_steps, teacher.device.type
    for name, weight in model.named_parameters():
        weight.requires_grad_(not any(part in name for part in ("vision", "visual")))
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer, learnt = torch.optim.AdamW(trained, settings.tune_learning_rate), False
    with progress_bar("Tuning the teacher", steps) as advance, ThreadPoolExecutor() as pool:
        for step in range(steps):
            share = min((step + 1) / (1 + steps // 20), 1 - step / steps)  # Warm up, then fall to zero.
            optimizer.param_groups[0]["lr"] = settings.tune_learning_rate * share
            opened = pool.map(partial(_open, side=settings.side), islice(pairs, settings.tune_batch_size))
            batch, total = list(filter(None, opened)), 0.0
            for start in range(0, len(batch), settings.batch_size):
                part, learnt = batch[start : start + settings.batch_size], True
                with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                    loss = model(**_answered(teacher, part), use_cache=False).loss * len(part) / len(batch)
                loss.backward()
                total += loss.item()
            if not torch.nn.utils.clip_grad_norm_(trained, 1.0).isfinite():
                raise DataError(f"Tuning diverged at step {step + 1}. Lower --tune-learning-rate.")
            optimizer.step()
            optimizer.zero_grad()
            advance(1, f"loss {total:.3f}")
    if not learnt:
        raise DataError("None of the images of --tune-on could be decoded.")


def _open(pair: tuple[Sample, str], side: int) -> tuple[Image.Image, str] | None:
    try:
        return Image.fromarray(decode_whole(pair[0].read_image(), side)), pair[1]
    except (ImageError, DataError) as error:
        say(as_line(f"Not tuning on {pair[0].key}: {error}"))
        return None


def _answered(teacher: LocalTeacher, pairs: Sequence[tuple[Image.Image, str]]) -> dict[str, Tensor]:
    """The prompts with the captions after them. Only the captions and their end token carry a loss."""
    inputs, space = (
        teacher.inputs([picture for picture, _ in pairs]),
        " " * (not str(teacher.prompt)[-1].isspace()),
    )
    spelt = teacher.tokenizer([space + text for _, text in pairs], add_special_tokens=False)["input_ids"]
    rows = [torch.tensor([*tokens, teacher.ends[0]]) for tokens in spelt]
    answers = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=_IGNORED).to(
        teacher.device
    )
    asked, length = inputs["input_ids"].shape, answers.shape[1]
    # Whatever else has a value for each token, such as its type, is 0 for text.
    inputs |= {key: F.pad(value, (0, length)) for key, value in inputs.items() if value.shape == asked}
    inputs["input_ids"][:, -length:] = answers.where(answers != _IGNORED, teacher.ends[0])
    inputs["attention_mask"][:, -length:] = answers != _IGNORED
    return inputs | {"labels": F.pad(answers, (asked[1], 0), value=_IGNORED)}
