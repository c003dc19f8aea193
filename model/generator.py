"""From an image's features and keywords to its captions."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from model.api.reply import Alternative, CaptionReply, Keyword
from model.bundle import Bundle
from model.errors import OptionError
from model.features import ImageFeatures, pool_grid
from model.keywords import Name
from model.network import CachedDecoder, Prompt, RegionDecoder
from model.options import Options
from model.runtime.cuda_graphs import bucket
from model.runtime.precision import products_in
from model.search.beam import BeamSearch, Hypothesis, Rule
from model.search.fluency import Fluency
from model.search.graphed import GraphedSearch
from model.search.neutral import GENDERED
from model.search.sampling import Sampling
from model.search.wording import Wording, WordingRule
from model.text.sentences import to_sentence

_USUAL = Options()


class Generator:
    """Runs where the bundle's network is. Safe to call from several threads."""

    def __init__(self, bundle: Bundle, dtype: torch.dtype = torch.float32, graphed: bool = False) -> None:
        """`dtype` is that of matrix products and the KV cache; norms and scores stay in fp32."""
        self._manifest, self._network, self._tokenizer = bundle.manifest, bundle.network, bundle.tokenizer
        self._dtype, self._graphed = dtype, graphed
        self._device = bundle.network.output_bias.device
        self._fluency = Fluency(bundle.tokenizer, bundle.manifest.length_bonus, self._device)
        self._graphs: dict[int, GraphedSearch] = {}
        self._graph_lock = threading.Lock()
        self._wording = lru_cache(maxsize=256)(self._make_wording)

    def check(self, options: Options) -> None:
        """Refuse options that this bundle cannot honour, before they join a batch."""
        styles = self._manifest.styles
        if options.style is not None and options.style not in styles:
            raise OptionError(f"There is no style {options.style!r}. Choose one of: {', '.join(styles)}.")
        if (wording := self._wording(options)) and len(wording.prefix) >= self._limit(options):
            raise OptionError(
                f"The prefix takes {len(wording.prefix)} tokens and leaves none of max_tokens "
                f"({self._limit(options)}). Shorten it, or raise max_tokens."
            )

    def generate(
        self, features: ImageFeatures, keywords: Sequence[Sequence[Keyword]], options: Sequence[Options]
    ) -> list[CaptionReply]:
        manifest, tokenizer = self._manifest, self._tokenizer
        count = manifest.architecture.keywords
        keywords = [_steered(found, one)[:count] for found, one in zip(keywords, options, strict=True)]
        prompt = Prompt.build(
            [[tokenizer.encode(keyword.word) for keyword in found] for found in keywords],
            [manifest.styles.index(one.style) if one.style else 0 for one in options],
            manifest.architecture.keyword_tokens,
            [sum(isinstance(one, Name) for one in found) * manifest.architecture.marks for found in keywords],
        )
        side = None if manifest.architecture.regions else manifest.architecture.grid_side
        grid = pool_grid(features.grid.to(self._device), side)
        found = self.search(grid, features.vector.to(self._device), prompt.to(self._device), options)
        return [self._caption(*parts) for parts in zip(found, keywords, options, strict=True)]

    def search(
        self, grid: Tensor, vector: Tensor, prompt: Prompt, options: Sequence[Options]
    ) -> list[list[Hypothesis]]:
        """Each kind of search runs apart, so that a costly one does not slow the plain ones."""
        found: dict[int, list[Hypothesis]] = {}
        with torch.inference_mode(), products_in(self._dtype, self._device):
            kinds = [self._kind(one) for one in options]
            if len(set(kinds)) == 1:
                return self._search(grid, vector, prompt, options)
            for kind in set(kinds):
                rows = [row for row, own in enumerate(kinds) if own == kind]
                group = self._search(grid[rows], vector[rows], prompt.take(rows), [options[r] for r in rows])
                found.update(zip(rows, group, strict=True))
        return [found[row] for row in range(len(options))]

    def best_texts(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> list[str]:
        """Each image's caption under the default options. `grid` is already pooled."""
        return [self.text(found[0]) for found in self.search(grid, vector, prompt, [_USUAL] * len(grid))]

    def text(self, hypothesis: Hypothesis, options: Options = _USUAL) -> str:
        tokenizer = self._tokenizer
        skipped = len(tokenizer.encode(options.prefix or ""))
        tokens = hypothesis.tokens[skipped:]
        # `max_tokens` may have cut the last word short.
        ends = [at + 1 for at, token in enumerate(tokens) if tokenizer.ends_word(token)]
        words = tokenizer.decode(tokens[: ends[-1]] if ends else () if skipped else tokens)
        return to_sentence(words, options.prefix or "", options.keyword)

    def _search(
        self, grid: Tensor, vector: Tensor, prompt: Prompt, options: Sequence[Options]
    ) -> list[list[Hypothesis]]:
        network, (sampled, steered, graphed) = self._network, self._kind(options[0])
        beam_sizes, limits = [one.beams for one in options], [self._limit(one) for one in options]
        images, beams, steps = len(options), max(beam_sizes), max(limits) + 1
        rules: list[Rule] = [self._fluency]
        if steered:
            rules.append(WordingRule([self._wording(one) for one in options]))
        if graphed:
            size, steps = bucket(images), self._limit(_USUAL) + 1
            with self._graph_lock:
                if size not in self._graphs:
                    self._graphs[size] = GraphedSearch(
                        network, size, grid.shape[1], _USUAL.beams, steps, self._dtype, rules
                    )
                return self._graphs[size].run(grid, vector, prompt, beam_sizes, limits)
        decoder = (RegionDecoder if network.config.regions else CachedDecoder)(
            network, images, beams, steps, self._dtype
        )
        decoder.start(grid, vector, prompt)
        if sampled:
            search: BeamSearch = Sampling(decoder, options, steps, self._device, rules)
        else:
            search = BeamSearch(decoder, images, beams, steps, self._device, rules)
        search.start(beam_sizes, limits)
        return search.run()

    def _kind(self, options: Options) -> tuple[bool, bool, bool]:
        """Whether it samples, is steered, and replays a graph. Each graph keeps its memory, so few exist."""
        sampled, usual = bool(options.temperature), options.beams <= _USUAL.beams
        usual &= options.max_tokens <= _USUAL.max_tokens and not (sampled or options.steers)
        return sampled, options.steers, self._graphed and usual

    def _limit(self, options: Options) -> int:
        return min(options.max_tokens, self._network.config.max_caption_tokens)

    def _make_wording(self, options: Options) -> Wording | None:
        return Wording(self._tokenizer, options) if options.steers else None

    def _caption(
        self, found: list[Hypothesis], keywords: Sequence[Keyword], options: Options
    ) -> CaptionReply:
        manifest = self._manifest
        texts: dict[str, float] = {}  # Two spellings may read the same.
        for hypothesis in found:
            if len(texts) < options.n:
                texts.setdefault(self.text(hypothesis, options), hypothesis.confidence)
        best, *others = (Alternative(*item) for item in texts.items())
        style = options.style or manifest.styles[0]
        return CaptionReply(
            caption=best.caption,
            style=style,
            confidence=best.confidence,
            keywords=tuple(keywords),
            alternatives=tuple(others),
            model=manifest.name,
        )


def _steered(found: Sequence[Keyword], options: Options) -> list[Keyword]:
    """The caller's keywords first, then the image's less any that are ruled out."""
    given = [word.lower() for word in options.keyword]
    banned = [word.lower() for word in (*options.avoid, *(GENDERED if options.neutral else ()))]
    kept = [
        keyword
        for keyword in found
        if keyword.word not in given and not any(f" {word} " in f" {keyword.word} " for word in banned)
    ]
    if not given:
        return kept
    return [*(Name(word, 1.0) for word in given), *(Keyword(one.word, one.score) for one in kept)]
