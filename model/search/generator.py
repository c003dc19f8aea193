"""From an image's features and keywords to its captions."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.errors import OptionError
from unicap.model.contract.later import Later
from unicap.model.contract.options import CHOSEN_AMONG, MAX_BEAM_SIZE, MAX_TOKENS, Options
from unicap.model.contract.reply import Keyword
from unicap.model.contract.sight import Decoding
from unicap.model.encoders.features import ImageFeatures, pool_grid
from unicap.model.network import CachedDecoder, Prompt, RegionDecoder
from unicap.model.network.packed import pack_matrices
from unicap.model.network.quantized import QuantizedDecoder, QuantizedLayers
from unicap.model.runtime.cores import Load
from unicap.model.runtime.cuda_graphs import bucket
from unicap.model.runtime.precision import products_in
from unicap.model.search.beam import BeamSearch, Hypothesis
from unicap.model.search.graphed import GraphedSearch
from unicap.model.search.sampling import Sampling
from unicap.model.search.script import Script
from unicap.model.search.steering import Steering, Vocabulary, fits_graph
from unicap.model.search.wording import Director, Wording
from unicap.model.text.beams import distinct_sentences
from unicap.model.text.sentences import to_sentence
from unicap.model.text.style_writing import StyleWriting

_USUAL = Options()
_PLAIN = StyleWriting()
_LARGE_BATCH = 32  # The most images in a graph for wide, long or sampled searches, whose cache is large.


class _Kind(NamedTuple):
    """Searches that can share a batch. Each graph keeps its memory, so there are few kinds."""

    sampled: bool
    graphed: bool
    beams: int  # Exactly so, unless graphed.


class Generator:
    """Runs where the bundle's network is. Safe to call from several threads."""

    def __init__(
        self,
        bundle: Bundle,
        dtype: torch.dtype = torch.float32,
        graphed: bool = False,
        quantized: bool = False,
        threads: int = 1,
        load: Load | None = None,
    ) -> None:
        """`dtype` is that of matrix products and the KV cache; norms and scores stay in fp32.

        `quantized` is a CPU's fast path. It may leave the bundle's network fit for inference only, and
        uses all the `threads` while its caller is alone in `load`.
        """
        self._manifest, self._network, self._tokenizer = bundle.manifest, bundle.network, bundle.tokenizer
        self._dtype, self._graphed = dtype, graphed
        self._device = bundle.network.output_bias.device
        if self._device.type == "cuda":  # cuDNN's attention plans anew for every shape that it meets.
            torch.backends.cuda.enable_cudnn_sdp(False)
        config = bundle.network.config
        self._layers = (
            QuantizedLayers(bundle.network, threads, load)
            if quantized and not (config.meshed or config.regions)
            else None
        )
        if quantized and not self._layers:
            pack_matrices(bundle.network)
        self._vocabulary = Vocabulary(bundle.tokenizer, bundle.manifest.length_bonus, self._device)
        self._director = Director(bundle.tokenizer, config, bundle.dictionary.words)
        self._graphs: dict[tuple[_Kind, int], GraphedSearch] = {}
        self._graph_lock = threading.Lock()

    def check(self, options: Options) -> None:
        """Refuse options that this bundle cannot honour, before they join a batch."""
        styles = self._manifest.styles
        if options.style is not None and options.style not in styles:
            raise OptionError(f"There is no style {options.style!r}. Choose one of: {', '.join(styles)}.")
        self._wording(options)

    def generate(
        self,
        features: ImageFeatures,
        keywords: Sequence[Sequence[Keyword]],
        options: Sequence[Options],
        holdback: Tensor | None = None,
    ) -> list[Decoding]:
        """`holdback` [images, vocabulary] is taken from every step's scores, but not from `confidence`."""
        manifest, config, device = self._manifest, self._manifest.architecture, self._device
        wordings = [self._wording(*image) for image in zip(options, keywords, strict=True)]
        prompt = Prompt.build(
            [wording.prompt for wording in wordings],
            [manifest.styles.index(one.style) if one.style else 0 for one in options],
            config.keyword_tokens,
            [wording.marked for wording in wordings],
        )
        found = self._search(
            pool_grid(features.grid.to(device), None if config.regions else config.grid_side),
            features.vector.to(device),
            prompt.to(device),
            [wording.script for wording in wordings],
            None if holdback is None else holdback.to(device),
        )
        return [self._decoding(*parts) for parts in zip(found, wordings, options, strict=True)]

    def undecoded(self, keywords: Sequence[Keyword]) -> Decoding:
        """With no beams, in the default style."""
        return Decoding(self._manifest.name, self._manifest.styles[0], (), tuple(keywords))

    def search(
        self, grid: Tensor, vector: Tensor, prompt: Prompt, options: Sequence[Options]
    ) -> list[list[Hypothesis]]:
        """For a prompt that is made already. `grid` is already pooled."""
        return self._search(grid, vector, prompt, [self._wording(one).script for one in options], None)

    def best_texts(self, grid: Tensor, vector: Tensor, prompt: Prompt) -> list[str]:
        """Each image's caption under the default options."""
        return [self.text(found[0]) for found in self.search(grid, vector, prompt, [_USUAL] * len(grid))]

    def text(self, hypothesis: Hypothesis) -> str:
        """The decoder's own words, from a search with no prefix or keyword."""
        return to_sentence(*self._wording(_USUAL).script.parts(hypothesis.tokens, self._tokenizer))

    def _wording(self, options: Options, keywords: Sequence[Keyword] = ()) -> Wording:
        return self._director.wording(options, keywords, self._writing(options))

    def _writing(self, options: Options) -> StyleWriting:
        return self._manifest.writing.get(options.style or self._manifest.styles[0], _PLAIN)

    def _search(
        self, grid: Tensor, vector: Tensor, prompt: Prompt, scripts: Sequence[Script], holdback: Tensor | None
    ) -> list[list[Hypothesis]]:
        """Each kind of search runs apart, so that a costly one does not slow the plain ones."""
        kinds: dict[_Kind, list[int]] = defaultdict(list)
        for row, script in enumerate(scripts):
            kinds[self._kind(script)].append(row)
        found: dict[int, list[Hypothesis]] = {}
        with torch.inference_mode(), products_in(self._dtype, self._device):
            for kind, alike in kinds.items():
                size = _LARGE_BATCH if kind.graphed and kind.beams > CHOSEN_AMONG else len(alike)
                for rows in (alike[start : start + size] for start in range(0, len(alike), size)):
                    take = slice(None) if len(rows) == len(scripts) else rows
                    batch = (grid[take], vector[take], prompt.take(take), [scripts[row] for row in rows])
                    search = self._replay if kind.graphed else self._run
                    held = None if holdback is None else holdback[take]
                    found.update(zip(rows, search(kind, *batch, held), strict=True))
        return [found[row] for row in range(len(scripts))]

    def _kind(self, script: Script) -> _Kind:
        sampled = bool(script.temperature)
        if not (self._graphed and fits_graph(script)):
            return _Kind(sampled, False, script.beams)
        large = sampled or script.beams > CHOSEN_AMONG or script.limit > _USUAL.max_tokens
        return _Kind(sampled, True, MAX_BEAM_SIZE if large else CHOSEN_AMONG)

    def _run(
        self,
        kind: _Kind,
        grid: Tensor,
        vector: Tensor,
        prompt: Prompt,
        scripts: Sequence[Script],
        holdback: Tensor | None,
    ) -> list[list[Hypothesis]]:
        network = self._network
        shape = (len(scripts), kind.beams, max(one.limit for one in scripts) + 1)
        plain = RegionDecoder if network.config.regions else CachedDecoder
        decoder = (
            QuantizedDecoder(network, self._layers, kind.beams)
            if self._layers
            else plain(network, *shape, self._dtype)
        )
        decoder.start(grid, vector, prompt)
        steering = Steering(self._vocabulary, shape, network.config.keyword_tokens, scripts)
        steering.start(scripts, prompt, holdback)
        search = (Sampling if kind.sampled else BeamSearch)(decoder, shape, self._device, steering)
        search.start(scripts)
        return search.run()

    def _replay(
        self,
        kind: _Kind,
        grid: Tensor,
        vector: Tensor,
        prompt: Prompt,
        scripts: Sequence[Script],
        holdback: Tensor | None,
    ) -> list[list[Hypothesis]]:
        size, limit = bucket(len(scripts)), MAX_TOKENS if kind.beams > CHOSEN_AMONG else _USUAL.max_tokens
        shape = (size, kind.beams, min(limit, self._network.config.max_caption_tokens) + 1)
        with self._graph_lock:
            if (kind, size) not in self._graphs:
                self._graphs[kind, size] = GraphedSearch(
                    self._network,
                    self._vocabulary,
                    shape,
                    grid.shape[1],
                    self._dtype,
                    Sampling if kind.sampled else BeamSearch,
                )
            return self._graphs[kind, size].run(grid, vector, prompt, scripts, holdback)

    def _decoding(self, found: list[Hypothesis], wording: Wording, options: Options) -> Decoding:
        parts = [wording.script.parts(one.tokens, self._tokenizer) for one in found]
        confidences, manifest = [one.confidence for one in found], self._manifest
        writing = manifest.writing.get(style := options.style or manifest.styles[0])
        beams = Later(distinct_sentences, parts, confidences, options.n, wording.keywords, writing)
        return Decoding(manifest.name, style, beams, wording.keywords)
