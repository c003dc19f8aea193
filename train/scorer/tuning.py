"""A linear layer for each of CLIP's towers, trained on their frozen vectors."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.scoring.metric import ClipMetric
from unicap.train.progress import progress_bar
from unicap.train.recipe import ScorerStage

_TRUE_SCORE = 0.8  # What a true caption gets on average, as with PAC-S on ViT-B/32.
_FLOORED = 0.02  # The share of unrelated pairs that score 0.


@dataclass(frozen=True)
class Vectors:
    """Each is [count, width]. The first four have a row for each real pair."""

    images: Tensor  # With a leading dimension for the encoder's precisions.
    captions: Tensor
    generated: Tensor  # The captioner's caption of the pair's image. Empty if the loss has no use for it.
    near_misses: Tensor  # Zero where none could be made.
    made_images: Tensor  # Generated images,
    made_from: Tensor  # and the captions that they were made from.


def tune(
    vectors: Vectors, stage: ScorerStage, encoder: str, seed: int, earlier: ClipMetric | None = None
) -> ClipMetric:
    """Weight decay draws the layers back to where they start, which may be those of an `earlier` scorer."""
    random, device = torch.Generator().manual_seed(seed), vectors.captions.device
    width = vectors.captions.shape[1]
    # Each layer starts as the identity, less the mean: that is the gap between images and text.
    means = torch.stack([vectors.images.mean(dim=(0, 1)), vectors.captions.mean(dim=0)])
    start = torch.eye(width, device=device).expand(2, -1, -1)
    if earlier:
        start, biases = torch.tensor(earlier.layers, device=device).split(width, dim=1)
        means = torch.linalg.solve(start, -biases, left=False)[:, 0]
    change = torch.zeros(2, width, width, device=device, requires_grad=True)
    optimizer = torch.optim.AdamW([change], stage.learning_rate, weight_decay=stage.weight_decay)

    def project(rows: Tensor, side: int) -> Tensor:
        return F.normalize((rows - means[side]) @ (start[side] + change[side]), dim=-1)

    def draw(count: int) -> Tensor:
        return torch.randperm(count, generator=random)[: stage.batch_size].to(device)

    with progress_bar("Tuning the scorer", stage.steps) as advance:
        for step in range(stage.steps):
            optimizer.param_groups[0]["lr"] = stage.learning_rate * (1 - step / stage.steps)
            rows = draw(len(vectors.captions))
            images = project(vectors.images[step % len(vectors.images), rows], 0)
            captions, wrong = project(vectors.captions[rows], 1), vectors.near_misses[rows]
            loss = _info_nce(images, captions, stage.temperature)
            if stage.generated_captions:
                generated = project(vectors.generated[rows], 1)
                loss += stage.generated_captions * _info_nce(images, generated, stage.temperature)
            if len(rows := draw(len(vectors.made_images))):
                made = project(vectors.made_images[rows], 0), project(vectors.made_from[rows], 1)
                loss += stage.generated_images * _info_nce(*made, stage.temperature)
            lead = (images * (captions - project(wrong, 1))).sum(dim=1) / stage.temperature
            loss += stage.near_misses * (F.softplus(-lead) * wrong.any(dim=1)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            advance(1, f"loss {loss.item():.3f}")

    with torch.no_grad():
        images, captions = project(vectors.images[0], 0), project(vectors.captions, 1)
        unrelated = (images * captions[torch.randperm(len(captions), generator=random)]).sum(dim=1)
        true, floor = (images * captions).sum(dim=1).mean().item(), unrelated.quantile(_FLOORED).item()
        matrices = start + change
        layers = torch.cat([matrices, -means[:, None] @ matrices], dim=1).cpu().numpy()
    return ClipMetric(
        "PAC-S", encoder, round(_TRUE_SCORE / max(true - floor, 0.01), 2), round(floor, 3), layers
    )


def _info_nce(images: Tensor, texts: Tensor, temperature: float) -> Tensor:
    logits, own = images @ texts.T / temperature, torch.arange(len(images), device=images.device)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2
