"""python -m train.recognition: each command makes some files of model/extras/recognition again."""

import gzip
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import safetensors.torch
import torch
import typer
from torch import Tensor

from unicap.model.bundle.folder import STARTER, load_bundle, save_bundle
from unicap.model.contract.errors import DataError
from unicap.model.contract.options import Options
from unicap.model.encoders.features import ImageFeatures, pool_grid
from unicap.model.encoders.local import local_encoder
from unicap.model.encoders.spec import ClipSpec
from unicap.model.encoders.store import ClipStore
from unicap.model.images import decode_image
from unicap.model.inference import Inference
from unicap.model.perception.context import scored
from unicap.model.perception.head import to_stored
from unicap.model.perception.perceiver import Perceiver
from unicap.model.perception.stored import RECOGNITION, embedded_texts, read_things, texts_digest
from unicap.model.perception.text.gate import GATE
from unicap.model.perception.text.reader import TextReader
from unicap.model.runtime.hardware import Hardware
from unicap.model.writers.judge import Judge
from unicap.train.data.cache import FeatureCache, image_digest
from unicap.train.data.embedding import Embedder
from unicap.train.evaluation.metrics.objects import ObjectNames
from unicap.train.keywords.wordnet import WordNet
from unicap.train.progress import tracked
from unicap.train.recognition.broader import broader_lines
from unicap.train.recognition.choice import GRADES, Example, examples, fit_judge, held_out_auc, read_grades
from unicap.train.recognition.gate import fit_gate, is_used
from unicap.train.recognition.head import choose_things, train_head
from unicap.train.recognition.photos import named_sources, read_photos
from unicap.train.recognition.subjects import Embed, renewed, to_int8, word_list, write_subjects

app = typer.Typer(add_completion=False, no_args_is_help=True)

Cache = Annotated[Path, typer.Option(help="A feature cache. What is in it is not encoded again.")]
_CPU = torch.device("cpu")
_GRID_SIDE = 7


@app.command()
def vectors(cache: Cache, out: Path = RECOGNITION) -> None:
    """Embed the questions and the names."""
    spec = load_bundle(STARTER).manifest.clip
    embed = _cached_texts(cache, spec)
    stored = {name: to_int8(embed(texts)) for name, texts in embedded_texts(out).items()}
    safetensors.torch.save_file(stored, out / "vectors.safetensors")
    manifest = {"encoder": spec.fingerprint, "texts_sha256": texts_digest(out)}
    (out / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


@app.command()
def words(cache: Cache, wordnet: Path, starter: Path = STARTER, out: Path = RECOGNITION) -> None:
    """Embed the subjects and their traits, renew the starter's keywords, and list their broader terms."""
    bundle = load_bundle(starter)
    embed = _cached_texts(cache, bundle.manifest.clip)
    write_subjects(out, embed)
    if (dictionary := renewed(bundle.dictionary, embed)).words != bundle.dictionary.words:
        save_bundle(replace(bundle, dictionary=dictionary), starter)
    # A bundle that was made from an earlier starter still has the unsaid words.
    listed = [*read_things(out).objects, *dictionary.words, *word_list("unsaid_words.txt")]
    lines = broader_lines(listed, WordNet(wordnet), word_list("modern_words.txt"))
    _write_gzipped(out / "broader.tsv.gz", "".join(f"{line}\n" for line in lines))


@app.command()
def head(
    sources: Annotated[list[Path], typer.Argument(help="Captioned photos, or a recipe that names them.")],
    objects: Annotated[Path, typer.Option(help="Their objects, with synonyms.txt beside it.")],
    cache: Cache,
    cached_only: Annotated[bool, typer.Option(help="Leave out photos that the cache lacks.")] = False,
    out: Path = RECOGNITION,
) -> None:
    """Train the head that says which things are there."""
    bundle, synonyms = load_bundle(STARTER), objects.with_name("synonyms.txt")
    spec, names = bundle.manifest.clip, ObjectNames.read(synonyms)
    features = FeatureCache(cache, spec, "fast", _GRID_SIDE)
    encode = _photo_encoder(spec)

    def encoded(data: bytes) -> bool:
        if not (cached_only or features.has_image(image_digest(data))):
            features.put_images([image_digest(data)], encode(data))
        return features.has_image(image_digest(data))

    found = read_photos(list(named_sources(sources, objects)), names, encoded)
    digests, photos = list(found), list(found.values())
    if all(photo.objects is None for photo in photos):
        raise typer.BadParameter("No photo has its objects listed. In a recipe, give a source `objects`.")
    grid = torch.cat([features.images([digest], _CPU).grid.half() for digest in digests])
    listed = [
        " ".join(name.lower().split())
        for line in synonyms.read_text("utf-8").splitlines()
        for name in line.split(",")
    ]
    things = choose_things(photos, names, list(filter(None, listed)))
    trained = train_head(
        things, photos, ImageFeatures(grid, features.vectors(digests, _CPU)), bundle.dictionary
    )
    _write_gzipped(out / "things.json.gz", things.model_dump_json(indent=0) + "\n")
    safetensors.torch.save_file(to_stored(trained), out / "things.safetensors")


@app.command()
def judge(
    clones: Annotated[Path, typer.Argument(help="Holds the graded photos' repositories, as OWNER/NAME.")],
    cache: Cache,
    grades: Path = GRADES,
    out: Path = RECOGNITION,
) -> None:
    """Fit the judge of a photo's candidates and the gate for reading, and print how well the judge ranks."""
    bundle, hardware = load_bundle(STARTER), Hardware.choose("cpu")
    spec, perceiver, reader = bundle.manifest.clip, Perceiver(), TextReader(hardware.threads)
    shipped, readings = Judge.shipped(), []
    inference = Inference(bundle, local_encoder(spec, ClipStore(), hardware), hardware)
    embed, photos, found = _cached_texts(cache, spec), read_grades(grades), list[Example]()
    for graded in tracked(photos, "Looking", len(photos)):
        try:
            pixels = decode_image(data := graded.picture(clones), spec.preprocessing)
        except DataError as error:
            raise typer.BadParameter(str(error)) from error
        (bare,), _ = inference.see(pixels[None], [Options()])
        assert bare.vector is not None
        lines = reader.read_file(data)
        sights = []
        for context in ("", *graded.contexts):
            sight = replace(bare, context=context)
            own = scored(
                inference.own_phrases(sight, Options()), lambda text: embed([text])[0].numpy(), bare.vector
            )
            sights.append(perceiver.facts(replace(sight, phrases=own), lines, pixels, False))
        beams, unread = (
            perceiver.lookalikes.beams(bare.decoding.beams, Options()),
            perceiver.facts(bare, None, pixels, False),
        )
        found += examples(graded, sights, beams, shipped)
        if unread.view.kind == "photo" and bare.evidence:
            readings.append(
                (perceiver.gate_signs(unread.view, bare.evidence), is_used(unread, sights[0], beams, shipped))
            )
    (out / GATE.name).write_text(json.dumps(fit_gate(readings), indent=2) + "\n", "utf-8", newline="\n")
    fitted = fit_judge(found)
    (out / "judge.json").write_text(fitted.model_dump_json(indent=2) + "\n", "utf-8", newline="\n")
    for question in fitted.root:
        count = sum(one.question == question for one in found)
        typer.echo(f"{question}: AUC {held_out_auc(found, question):.2f} on {count} grades")


def _cached_texts(cache: Path, spec: ClipSpec) -> Embed:
    features, embedder = (
        FeatureCache(cache, spec, "fast", _GRID_SIDE),
        Embedder(spec, ClipStore(), Hardware.choose()),
    )

    def embed(texts: Sequence[str]) -> Tensor:
        embedder.fill(features, texts)
        return features.texts(texts, _CPU)

    return embed


def _photo_encoder(spec: ClipSpec) -> Callable[[bytes], ImageFeatures]:
    encoder = local_encoder(spec, ClipStore(), Hardware.choose("cpu"))

    def encode(data: bytes) -> ImageFeatures:
        seen = encoder.encode(decode_image(data, spec.preprocessing)[None])
        return ImageFeatures(pool_grid(seen.grid, _GRID_SIDE), seen.vector)

    return encode


def _write_gzipped(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    app()
