"""Google's SigLIP releases, which have transformers' key names, as open_clip models."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from unicap.model.contract.errors import EncoderError
from unicap.model.encoders.download import download
from unicap.model.encoders.spec import LARGE_SIGLIP, SIGLIP

COMMIT = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
WEIGHTS = "4494b72287877288"  # Their digest, once loaded.
# Each one's name in open_clip, and its commit.
RELEASES = {
    SIGLIP: ("ViT-B-16-SigLIP", COMMIT),
    LARGE_SIGLIP: ("ViT-SO400M-14-SigLIP-378", "9fdffc58afc957d1a03a25b10dba0329ab15c2a3"),
}

_CONTEXT_LENGTH = 64
_END_ID = 1

# Applied in order, each to the result of the one before.
_RENAMES = (
    (r"^vision_model\.embeddings\.patch_embedding", "visual.trunk.patch_embed.proj"),
    (r"^vision_model\.embeddings\.position_embedding\.weight", "visual.trunk.pos_embed"),
    (r"^vision_model\.encoder\.layers", "visual.trunk.blocks"),
    (r"^vision_model\.post_layernorm", "visual.trunk.norm"),
    (r"^vision_model\.head", "visual.trunk.attn_pool"),
    (r"attn_pool\.probe", "attn_pool.latent"),
    (r"attn_pool\.layernorm", "attn_pool.norm"),
    (r"attn_pool\.attention\.out_proj", "attn_pool.proj"),
    (r"^(visual.*)layer_norm", r"\1norm"),
    (r"^(visual.*)self_attn\.out_proj", r"\1attn.proj"),
    (r"^(visual.*)self_attn\.in_proj_", r"\1attn.qkv."),
    (r"^text_model\.embeddings\.token_embedding", "text.token_embedding"),
    (r"^text_model\.embeddings\.position_embedding\.weight", "text.positional_embedding"),
    (r"^text_model\.encoder\.layers", "text.transformer.resblocks"),
    (r"^text_model\.final_layer_norm", "text.ln_final"),
    (r"^text_model\.head", "text.text_projection"),
    (r"^(text.*)layer_norm", r"\1ln_"),
    (r"^(text.*)self_attn", r"\1attn"),
    (r"^(text.*)mlp\.fc1", r"\1mlp.c_fc"),
    (r"^(text.*)mlp\.fc2", r"\1mlp.c_proj"),
)


def load_model(name: str, folder: Path | None) -> Any:
    import open_clip

    config = open_clip.get_model_config(RELEASES[name][0])
    del config["custom_text"]
    with torch.device("meta"):  # Random weights would only be overwritten.
        model = open_clip.CustomTextCLIP(**config)
    model.load_state_dict(_to_open_clip(load_file(_file(name, "model.safetensors", folder))), assign=True)
    with suppress(OSError, EncoderError):
        _file(name, "tokenizer.json", folder)  # Fetched now, so that the first score needs no network.
    for module in model.modules():
        if isinstance(module, torch.nn.GELU):
            module.approximate = "tanh"  # As the weights were trained; open_clip's preset has erf.
    return model


def load_tokenizer(name: str, folder: Path | None) -> Callable[[Sequence[str]], Tensor]:
    """The text tower reads its last position, so every text is padded to the full context."""
    tokenizer = Tokenizer.from_file(str(_file(name, "tokenizer.json", folder)))
    tokenizer.enable_truncation(_CONTEXT_LENGTH)
    tokenizer.enable_padding(length=_CONTEXT_LENGTH, pad_id=_END_ID)
    return lambda texts: torch.tensor([tokenizer.encode(text).ids for text in texts])


def _file(release: str, name: str, folder: Path | None) -> Path:
    if folder is None:
        return download(release, RELEASES[release][1], name)
    if not (folder / name).is_file():
        raise EncoderError(f"{folder} has no {name}. Copy it from {release} on the model hub.")
    return folder / name


def _to_open_clip(source: dict[str, Tensor]) -> dict[str, Tensor]:
    for key in [key for key in source if ".q_proj." in key]:
        parts = [source.pop(key.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        source[key.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    weights = {}
    for key, tensor in source.items():
        for pattern, replacement in _RENAMES:
            key = re.sub(pattern, replacement, key)
        weights[key] = tensor
    pool = "visual.trunk.attn_pool"
    for kind in ("weight", "bias"):
        query, key_part, value = weights.pop(f"{pool}.attention.in_proj_{kind}").chunk(3)
        weights[f"{pool}.q.{kind}"] = query
        weights[f"{pool}.kv.{kind}"] = torch.cat([key_part, value])
    weights["visual.trunk.pos_embed"] = weights["visual.trunk.pos_embed"][None]
    for key in ("logit_scale", "logit_bias"):
        weights[key] = weights[key].squeeze()
    return weights
