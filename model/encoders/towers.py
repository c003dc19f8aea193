"""CLIP's two towers in PyTorch, loaded through open_clip."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unicap.model.contract.errors import EncoderError
from unicap.model.encoders import siglip
from unicap.model.encoders.spec import SIGLIP, SIGLIP_SPEC, ClipSpec

TextTokenizer = Callable[[Sequence[str]], Tensor]


class ImageTower(nn.Module):
    """Pixels [B, size, size, 3] of uint8 to the grid [B, patches, width] and a unit vector [B, width]."""

    mean: Tensor
    std: Tensor

    def __init__(self, visual: Any, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.visual = visual
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        image = ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        grid, vector = self._features(image)
        if grid.dim() == 4:  # A convolutional tower gives [B, width, side, side].
            grid = grid.flatten(2).transpose(1, 2)
        return grid.float(), F.normalize(vector.float(), dim=-1)

    def _features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        if hasattr(self.visual, "trunk"):
            trunk = self.visual.trunk
            tokens = trunk.forward_features(image)
            vector = self.visual.head(trunk.forward_head(tokens))
            return tokens[:, getattr(trunk, "num_prefix_tokens", 0) :], vector
        outputs = self.visual.forward_intermediates(image, indices=1, normalize_intermediates=True)
        return outputs["image_intermediates"][-1], outputs["image_features"]


class TextTower(nn.Module):
    """Token ids [B, context] to unit vectors [B, width]."""

    def __init__(self, clip: Any) -> None:
        super().__init__()
        self.clip = clip
        self.eval().requires_grad_(False)

    def forward(self, tokens: Tensor) -> Tensor:
        return F.normalize(self.clip.encode_text(tokens).float(), dim=-1)


def load_clip(name: str, pretrained: str | None, folder: Path | None = None) -> Any:
    """An open_clip model, with weights from `folder` or else from the model hub."""
    import open_clip

    with _translated_errors(name):
        if name in siglip.RELEASES:
            return siglip.load_model(name, folder).eval()
        if folder is not None:
            name, pretrained = f"local-dir:{folder}", None
        return open_clip.create_model(name, pretrained, require_pretrained=True).eval()


def load_image_tower(spec: ClipSpec, folder: Path | None = None) -> ImageTower:
    return ImageTower(_load_checked(spec, folder).visual, spec.mean, spec.std)


def load_text_tower(spec: ClipSpec, folder: Path | None = None) -> TextTower:
    clip = _load_checked(spec, folder)
    del clip.visual
    return TextTower(clip)


def load_tokenizer(spec: ClipSpec, folder: Path | None = None) -> TextTokenizer:
    """The text tower's own tokenizer, which need not be the decoder's."""
    with _translated_errors(spec.name):
        if spec.name in siglip.RELEASES:
            return siglip.load_tokenizer(spec.name, folder)
        import open_clip

        tokenizer: TextTokenizer = open_clip.get_tokenizer(f"local-dir:{folder}" if folder else spec.name)
        return tokenizer


def describe_clip(name: str, pretrained: str | None, folder: Path | None = None) -> ClipSpec:
    """Find a model's preprocessing and output shapes by running it once."""
    if name == SIGLIP:
        return SIGLIP_SPEC
    clip = load_clip(name, pretrained, folder)
    config = clip.visual.preprocess_cfg
    size = config["size"] if isinstance(config["size"], int) else config["size"][0]
    if config["resize_mode"] not in ("squash", "shortest"):
        raise EncoderError(f"{name} pads its images, which unicap does not do. Choose another encoder.")
    blank = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    grid, vector = ImageTower(clip.visual, config["mean"], config["std"])(blank)
    return ClipSpec(
        name=name,
        pretrained=pretrained,
        image_size=size,
        resize="squash" if config["resize_mode"] == "squash" else "crop",
        interpolation="bilinear" if config["interpolation"] == "bilinear" else "bicubic",
        mean=config["mean"],
        std=config["std"],
        grid_side=math.isqrt(grid.shape[1]),
        grid_width=grid.shape[2],
        vector_width=vector.shape[1],
        weights=weights_digest(clip),
    )


def weights_digest(clip: nn.Module) -> str:
    """Of the values alone, so that it outlasts a change of file format or of open_clip's key names."""
    tensors = (weight.detach().float().contiguous().numpy() for weight in clip.parameters())
    digests = sorted(hashlib.sha256(tensor.data).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def _load_checked(spec: ClipSpec, folder: Path | None) -> Any:
    """Other weights of the same shapes would load, and give fluent captions of nothing."""
    clip = load_clip(spec.name, spec.pretrained, folder)
    wanted = siglip.WEIGHTS if spec.name == SIGLIP and folder else spec.weights  # The hub's copy is pinned.
    if wanted and (found := weights_digest(clip)) != wanted:
        raise EncoderError(
            f"The weights in {folder or 'the model hub'} [{found}] are not those of {spec.label} that the "
            f"bundle was trained with [{wanted}]. Name a folder that holds those with --clip-dir."
        )
    return clip


@contextmanager
def _translated_errors(name: str) -> Iterator[None]:
    try:
        yield
    except EncoderError:
        raise
    except Exception as error:  # The hub client and open_clip share no narrower base class.
        raise EncoderError(
            f"Cannot load the CLIP model {name}: {error}. Check the name and the connection to the "
            "model hub, or name a folder that holds its files with --clip-dir."
        ) from error
