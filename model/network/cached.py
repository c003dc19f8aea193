"""The decoder one step at a time, over a preallocated KV cache.

An image's beams share one cache: [P keyword slots, K slots for step 0, K for step 1, ...]. Each beam
has a mask of its ancestors' slots, so reordering beams moves no key or value, and the prompt and the
image are stored once. After `start`, every shape is fixed and every update is in place, which is what
a CUDA graph needs.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from unicap.model.network.captioner import Captioner
from unicap.model.network.layers import CacheWrite
from unicap.model.network.prompt import Prompt
from unicap.model.text.tokenizer import END


class CachedDecoder:
    def __init__(
        self, network: Captioner, images: int, beams: int, steps: int, dtype: torch.dtype = torch.float32
    ) -> None:
        config, device = network.config, network.output_bias.device
        self._network = network
        self._room = config.keyword_tokens
        slots, depth = self._room + beams * steps, config.width // config.heads
        shape = (config.decoder_layers, 2, images, config.heads, slots, depth)
        self._cache = torch.zeros(shape, dtype=dtype, device=device)
        self._visible = torch.zeros(images, beams, slots, dtype=torch.bool, device=device)
        self._beams = torch.arange(beams, device=device)
        self._keywords = torch.zeros(images, self._room, dtype=torch.long, device=device)
        self._pointer_keys = torch.zeros(images, self._room, config.width, device=device)
        self._styles = torch.zeros(images, dtype=torch.long, device=device)
        self._image = self._cache.new_empty(0)  # [layers, 2, B, H, visual tokens, D / H] once started
        self._seen: Tensor | None = None  # The visual tokens that each beam may attend to; None is all.

    def start(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> None:
        """Encode the images and read the keywords: the work that is done once an image."""
        network, length = self._network, prompt.keywords.shape[1]
        image = network.image_keys_values(grid, vector)
        self._image.resize_as_(image).copy_(image)
        self._styles.copy_(prompt.styles)
        self._keywords.copy_(F.pad(prompt.keywords, (0, self._room - length), value=END))
        self._visible.zero_()
        self._visible[:, :, :length] = network.visible_keywords(prompt)[:, None]
        slots = torch.arange(length, device=grid.device)
        keywords = self._run(network.embed_keywords(prompt), self._visible[:, None, :1], slots)
        self._pointer_keys[:, :length] = network.pointer_keys(keywords, prompt)

    def log_probs(self, previous: Tensor, step: Tensor, copyable: Tensor | None = None) -> Tensor:
        """Each beam's last token [B, K] and the step [1] to the next token's log-probabilities [B, K, V].

        `copyable` [B, K, P] is the keyword tokens that each beam may point at; None is all.
        """
        network = self._network
        slots = self._room + step * len(self._beams) + self._beams
        self._visible.scatter_(2, slots[:, None].expand(len(previous), -1, -1), True)
        hidden = self._run(network.embed_caption(previous, step, self._styles), self._visible[:, None], slots)
        pointers = network.pointer_logits(hidden, self._pointer_keys, self._keywords, copyable)
        return network.log_probs(
            network.word_logits(hidden), pointers, self._keywords[:, None], self._styles[:, None]
        )

    def reorder(self, parents: Tensor) -> None:
        """Make beam k of each image continue beam `parents[b, k]`."""
        self._visible.copy_(self._visible.gather(1, parents[..., None].expand_as(self._visible)))

    def keep(self, rows: Tensor) -> None:
        """Go on with only these images."""
        self._cache, self._image = self._cache[:, :, rows], self._image[:, :, rows]
        self._visible, self._styles = self._visible[rows], self._styles[rows]
        self._keywords, self._pointer_keys = self._keywords[rows], self._pointer_keys[rows]

    def _run(self, x: Tensor, mask: Tensor, slots: Tensor) -> Tensor:
        # A CPU gains by skipping the slots that are still empty, and needs no fixed shapes.
        used = int(slots[-1]) + 1 if x.is_cpu else None
        mask, caches = mask[..., :used], self._cache[..., :used, :]
        for layer, image, cache in zip(self._network.layers, self._image, caches, strict=True):
            x = layer(x, mask, image, self._styles, self._seen, CacheWrite(cache, slots))
        hidden: Tensor = self._network.norm(x)
        return hidden
