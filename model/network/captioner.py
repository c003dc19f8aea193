"""The whole network, and the pass over a known caption that trains it.

The decoder reads [keywords, style token, caption]. Keywords see each other; the style token and the
words see the keywords and what came before them. The style token predicts the first word.
B is images, P keyword tokens, T caption tokens, D the width and V the vocabulary.
"""

import math
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unicap.model.network.config import Architecture, Sizes
from unicap.model.network.layers import DecoderLayer
from unicap.model.network.prompt import Prompt
from unicap.model.network.visual import VisualEncoder
from unicap.model.text.tokenizer import END

_TINY_PROBABILITY = 1e-30


class Captioner(nn.Module):
    positions: Tensor
    output: nn.Module | None

    def __init__(self, config: Architecture, sizes: Sizes) -> None:
        super().__init__()
        self.config, self.sizes = config, sizes
        width = config.width
        self.visual = VisualEncoder(config, sizes)
        self.words = nn.Embedding(sizes.vocabulary, width)
        self.styles = nn.Embedding(sizes.styles, width)
        self.keyword_ranks = nn.Embedding(max(1, config.keywords) + config.marks, width)
        self.register_buffer("positions", _sinusoids(config.max_length, width), persistent=False)
        self.layers = nn.ModuleList(DecoderLayer(config, sizes.styles) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(width)
        self.output = None if config.tie_embeddings else nn.Linear(width, sizes.vocabulary, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(sizes.vocabulary))
        self.copy_query = nn.Linear(width, width) if config.copy_keywords else None
        self.copy_key = nn.Linear(2 * width, width) if config.copy_keywords else None
        self.style_bias = nn.Embedding(sizes.styles, sizes.vocabulary) if config.adapter_rank else None
        self._initialize()

    def forward(self, grid: Tensor, vector: Tensor, prompt: Prompt, captions: Tensor) -> Tensor:
        """Log-probabilities [tokens, V] for every token of `captions` [B, T], row after row.

        Each caption ends with END and is padded with -1. `grid` is already pooled.
        """
        return self.read(self.see(grid, vector), prompt, captions)[0]

    def see(self, grid: Tensor, vector: Tensor) -> Tensor:
        """The visual tokens that the decoder attends to."""
        image: Tensor = self.visual(grid, vector)
        return image

    def image_keys_values(self, grid: Tensor, vector: Tensor) -> Tensor:
        """[layers, 2, B, H, visual tokens, D / H], for decoding step by step."""
        encoded, layers = self.see(grid, vector), cast(list[DecoderLayer], self.layers)
        return torch.stack([layer.cross_attention.keys_values(encoded) for layer in layers])

    def read(
        self, image: Tensor, prompt: Prompt, captions: Tensor, seen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The log-probabilities, and the states [B, T, D] that they come from."""
        length, prompt_length = captions.shape[1], prompt.keywords.shape[1]
        steps = torch.arange(length, device=captions.device)
        words = self.embed_caption(captions.clamp(min=0).roll(1, dims=1), steps, prompt.styles)
        x = torch.cat([self.embed_keywords(prompt), words], dim=1)

        order = torch.cat([steps.new_full((prompt_length,), -1), steps])
        present = F.pad(self.visible_keywords(prompt), (0, length), value=True)
        mask = (order[:, None] >= order) & present[:, None, None]
        for layer in self.layers:
            x = layer(x, mask, image, prompt.styles, seen)
        keywords, hidden = self.norm(x).split([prompt_length, length], dim=1)

        rows, columns = (captions >= 0).nonzero(as_tuple=True)
        pointers = self.pointer_logits(hidden, self.pointer_keys(keywords, prompt), prompt.keywords)
        log_probs = self.log_probs(
            self.word_logits(hidden[rows, columns]),
            pointers[rows, columns],
            prompt.keywords[rows],
            prompt.styles[rows],
        )
        return log_probs, hidden

    def visible_keywords(self, prompt: Prompt) -> Tensor:
        """[B, P]. The first slot is always visible, so that no row of attention is empty."""
        return F.pad(prompt.keywords[:, 1:] != END, (1, 0), value=True)

    def embed_keywords(self, prompt: Prompt) -> Tensor:
        ranks = prompt.ranks % self.keyword_ranks.num_embeddings  # A mark is the last row.
        tokens = self.words(prompt.keywords) + self.keyword_ranks(ranks)
        embedded: Tensor = tokens * math.sqrt(self.config.width) + self.positions[: tokens.shape[1]]
        return embedded

    def embed_caption(self, previous: Tensor, steps: Tensor, styles: Tensor) -> Tensor:
        """The inputs [B, N, D] at `steps` ([N] or [1]): the style token at step 0, else the previous word."""
        style = self.styles(styles if self.config.style_token else torch.zeros_like(styles))
        tokens = torch.where((steps == 0)[:, None], style[:, None], self.words(previous))
        return tokens * math.sqrt(self.config.width) + self.positions[steps]

    def pointer_keys(self, keywords: Tensor, prompt: Prompt) -> Tensor:
        """[B, P, D]. A key knows the token before it, so that a copy can run through a long word."""
        if self.copy_key is None:
            return keywords
        previous = self.words(prompt.previous) * math.sqrt(self.config.width)
        keys: Tensor = self.copy_key(torch.cat([keywords, previous], dim=-1))
        return keys

    def pointer_logits(
        self, hidden: Tensor, keys: Tensor, keywords: Tensor, copyable: Tensor | None = None
    ) -> Tensor:
        """[B, N, P], or [B, N, 0] for a network that does not copy."""
        if self.copy_query is None:
            return hidden[..., :0]
        absent = (keywords == END)[:, None]
        barred = absent if copyable is None else absent | ~copyable
        return self.pointer_scores(hidden, keys).masked_fill(barred, -math.inf)

    def pointer_scores(self, hidden: Tensor, keys: Tensor) -> Tensor:
        assert self.copy_query is not None
        scores: Tensor = self.copy_query(hidden) @ keys.transpose(1, 2) / math.sqrt(self.config.width)
        return scores

    def word_logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.words.weight) if self.output is None else self.output(hidden)

    def log_probs(self, logits: Tensor, pointers: Tensor, keywords: Tensor, styles: Tensor) -> Tensor:
        """[..., V]. Vocabulary and pointers share one softmax; a token gets the sum of its chances."""
        logits = logits + self.output_bias
        if self.style_bias is not None:
            logits = logits + self.style_bias(styles)
        if self.copy_query is None:
            return logits.log_softmax(dim=-1)
        shares = torch.cat([logits, pointers.float()], dim=-1).softmax(dim=-1)
        written: Tensor
        written, copied = shares.split([logits.shape[-1], pointers.shape[-1]], dim=-1)
        return (written + _TINY_PROBABILITY).scatter_add_(-1, keywords.expand_as(copied), copied).log()

    def _initialize(self) -> None:
        """Glorot-uniform weights and zero biases, with GPT-2's scaling of the residual projections."""
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)
            if isinstance(module, nn.Linear) and module.bias is not None:
                nn.init.zeros_(module.bias)
        for stack in (self.visual.layers, self.layers):
            for name, parameter in stack.named_parameters():
                if name.endswith("out.weight"):
                    parameter.data /= math.sqrt(2 * len(stack))
        if self.style_bias is not None:
            nn.init.zeros_(self.style_bias.weight)


def _sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
