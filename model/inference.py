"""All that needs a tensor, for a batch: the encoder, recognition, the keywords and the decoder."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache

import torch
from torch import Tensor

from unicap.model.bundle.folder import Bundle
from unicap.model.contract.arrays import Pixels
from unicap.model.contract.errors import BundleError
from unicap.model.contract.facts import Name
from unicap.model.contract.guesses import Guess
from unicap.model.contract.options import CHOSEN_AMONG, USUAL_TOKENS, Options
from unicap.model.contract.sight import Decoding, Sight
from unicap.model.encoders.features import ImageFeatures, as_array, pool_grid
from unicap.model.encoders.spec import ImageEncoder
from unicap.model.perception.keywords import KeywordIndex, Ranked
from unicap.model.perception.lookalikes import told_by
from unicap.model.perception.recognizer import Recognizer
from unicap.model.perception.stored import suits
from unicap.model.perception.tags import KEYWORDS_WEIGHED
from unicap.model.runtime.cuda_graphs import decoding_stream
from unicap.model.runtime.hardware import Hardware
from unicap.model.runtime.precision import convert_matrices
from unicap.model.search.generator import Generator
from unicap.model.text.avoiding import in_broader_terms, is_avoided, keeps
from unicap.model.text.english import singular
from unicap.model.writers.phrases import join_phrases, split_phrases
from unicap.model.writers.voice import Voice


class Inference:
    """Safe to call from several threads."""

    def __init__(self, bundle: Bundle, encoder: ImageEncoder, hardware: Hardware) -> None:
        self.manifest = manifest = bundle.manifest
        if bundle.network.config.regions:
            raise BundleError(f"The bundle {manifest.name} describes regions. Name it with --regions-model.")
        bundle.network.to(hardware.device).eval()
        convert_matrices(bundle.network, hardware.dtype)
        quantized = not hardware.on_gpu and hardware.precision == "fast"
        self.generator = Generator(
            bundle, hardware.dtype, hardware.on_gpu, quantized, hardware.threads, hardware.load
        )
        self.encoder = encoder
        self.voice = Voice(manifest.styles, manifest.composed_styles, manifest.writing)
        self._index = KeywordIndex(
            bundle.dictionary, hardware.device.index, manifest.naming_margin, quantized
        )
        self._recognizer = (
            Recognizer(bundle, hardware.device, packed=quantized)
            if suits(manifest.clip.fingerprint)
            else None
        )
        self._load, self._gpu = hardware.load, hardware.device.index if hardware.on_gpu else -1
        self._stream = decoding_stream(hardware.device)

    def see(self, pixels: Pixels, options: Sequence[Options]) -> tuple[list[Sight], dict[str, float]]:
        """`pixels` is [images, size, size, 3], with one `Options` for each. Also each stage's seconds."""
        count, recognizer, started = (
            self.manifest.architecture.keywords,
            self._recognizer,
            time.perf_counter(),
        )
        contexts = [one.context for one in options]
        with torch.cuda.device(self._gpu):  # -1 selects nothing.
            whole = self.encoder.encode(pixels)
            features = ImageFeatures(
                pool_grid(whole.grid, self.manifest.architecture.grid_side), whole.vector
            )
            evidence = recognizer.look(features) if recognizer else []
            vectors, encoded = as_array(features.vector), time.perf_counter()
            # With no stream, torch.cuda.stream would ask MPS for its device, which it cannot give.
            with torch.cuda.stream(self._stream) if self._stream else nullcontext(), self._load.counted():
                ranked = self._index.ranked(vectors, max(count, KEYWORDS_WEIGHED))
                retrieved, holdback, needed = time.perf_counter(), None, list(range(len(pixels)))
                if recognizer:
                    plain = list(map(self.voice.is_plain, options))
                    ranked = [
                        recognizer.with_naming_checked(one, seen) if is_plain else one
                        for one, seen, is_plain in zip(ranked, evidence, plain, strict=True)
                    ]
                    ranked = list(map(self._careful, ranked, options))
                    holdback = recognizer.holdback(evidence, [one.name for one in ranked], plain)
                    lettered = recognizer.surely_lettered(evidence)
                    needed = [row for row in needed if not (lettered[row] and self._is_usual(options[row]))]
                    options = [
                        _with_all_beams(one) if is_plain else one
                        for one, is_plain in zip(options, plain, strict=True)
                    ]
                decodings = self._decode_some(needed, features, ranked, options, holdback)
        sights = [
            Sight(
                decodings[row],
                vectors[row],
                ranked[row].keywords,
                evidence[row] if evidence else None,
                context or "",
            )
            for row, context in enumerate(contexts)
        ]
        seconds = encoded - started, retrieved - encoded, time.perf_counter() - retrieved
        return sights, dict(zip(("encoder", "keywords", "generation"), seconds, strict=True))

    def own_phrases(self, sight: Sight, options: Options) -> list[Guess]:
        """Those of the context that only the text tower can score, for `Sight.phrases`. Mostly none."""
        if not (self._recognizer and sight.evidence and sight.context and self.voice.is_plain(options)):
            return []
        return self._recognizer.own_phrases(sight.context, sight.evidence)

    def _careful(self, ranked: Ranked, options: Options) -> Ranked:
        """With an unclear name or a lookalike under its everyday parent. Most pictures have neither."""
        assert self._recognizer
        tagger, lookalikes = self._recognizer.tagger, self._recognizer.lookalikes
        is_unclear = ranked.is_named and tagger.may_give_way(ranked.scores)
        if not ((is_unclear or lookalikes.is_among(ranked.words)) and self.voice.composes(options)):
            return ranked
        found = list(ranked.keywords)
        found = lookalikes.keywords(tagger.plainer(found) if is_unclear else found, told_by(options))
        return Ranked([one.word for one in found], [one.score for one in found], isinstance(found[0], Name))

    def _is_usual(self, options: Options) -> bool:
        """With these, a graphic's own sentence always keeps to the options."""
        is_default = self.voice.is_plain(options) and self.voice.style(options) == self.voice.styles[0]
        return is_default and not (options.steers or options.beam_size or options.max_tokens < USUAL_TOKENS)

    def _decode_some(
        self,
        rows: list[int],
        features: ImageFeatures,
        ranked: Sequence[Ranked],
        options: Sequence[Options],
        holdback: Tensor | None,
    ) -> list[Decoding]:
        if len(rows) == len(ranked):
            return self._decode(features, ranked, options, holdback)
        decodings = [
            self.generator.undecoded(one.first(self.manifest.architecture.keywords)) for one in ranked
        ]
        if rows:
            found = self._decode(
                ImageFeatures(features.grid[rows], features.vector[rows]),
                [ranked[row] for row in rows],
                [options[row] for row in rows],
                None if holdback is None else holdback[rows],
            )
            for row, decoding in zip(rows, found, strict=True):
                decodings[row] = decoding
        return decodings

    def _decode(
        self,
        features: ImageFeatures,
        ranked: Sequence[Ranked],
        options: Sequence[Options],
        holdback: Tensor | None,
    ) -> list[Decoding]:
        """Kept from naming its subject, the decoder names another. So an avoided subject is replaced."""
        prompts = [one.first(self.manifest.architecture.keywords) for one in ranked]
        decodings = self.generator.generate(features, prompts, options, holdback)
        for row, one in enumerate(options):
            if not (one.avoid and self._recognizer and holdback is not None and self.voice.composes(one)):
                continue
            if terms := self._recognizer.tagger.stand_ins(one.avoid, ranked[row].keywords):
                own = slice(row, row + 1)
                laxer = one.model_copy(
                    update={"avoid": tuple(word for word in one.avoid if singular(word) not in terms)}
                )
                alone = ImageFeatures(features.grid[own], features.vector[own])
                (free,) = self.generator.generate(alone, prompts[own], [laxer], holdback[own])
                beams = (replace(beam, caption=_broader(beam.caption, terms, one)) for beam in free.beams)
                whole = (beam for beam in beams if keeps(beam.caption, one.prefix, one.keyword))
                if allowed := tuple(beam for beam in whole if not is_avoided(beam.caption, one.avoid)):
                    decodings[row] = replace(decodings[row], beams=allowed)
        return decodings


def _broader(caption: str, terms: Mapping[str, str], options: Options) -> str:
    """A later phrase goes if the word stays in it, as in "at a bus stop"."""
    first, *later = split_phrases(caption := in_broader_terms(caption, terms))
    kept = [phrase for phrase in later if not is_avoided(phrase, options.avoid)]
    return caption if kept == later else f"{join_phrases([first, *kept])}."


def _with_all_beams(options: Options) -> Options:
    """The writer chooses among all the beams of a plain caption, so there one more pays."""
    return _with_beams(options.model_copy(update={"context": None}) if options.context else options)


@lru_cache(maxsize=256)
def _with_beams(options: Options) -> Options:
    return options.model_copy(update={"n": max(options.beams, 0 if options.beam_size else CHOSEN_AMONG)})
