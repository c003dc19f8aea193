"""Saving and loading a bundle. docs/bundles.md describes the format."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from unicap.model.bundle.dictionary import Dictionary, Traits
from unicap.model.contract.arrays import Floats, Precision
from unicap.model.contract.errors import BundleError
from unicap.model.contract.proper_name import ProperName
from unicap.model.encoders.spec import ClipSpec
from unicap.model.network import Architecture, Captioner, Sizes, build_network
from unicap.model.runtime.files import atomic_path
from unicap.model.text.style_writing import StyleWriting
from unicap.model.text.tokenizer import Tokenizer

FORMAT_VERSION = 2
STARTER = Path(__file__).parents[1] / "starter"
REGIONS = Path(__file__).parents[1] / "extras" / "regions"
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

_MANIFEST = "manifest.json"
_WEIGHTS = "weights.safetensors"
_VOCABULARY = "vocabulary.txt"
_KEYWORDS = "keywords.txt"
_KEYWORD_VECTORS = "keywords.safetensors"
FILES = (_MANIFEST, _WEIGHTS, _VOCABULARY, _KEYWORDS, _KEYWORD_VECTORS)


class SourceRecord(BaseModel):
    name: str
    style: str
    images: int
    captions: int


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = 1
    name: str = Field(pattern=NAME_PATTERN)
    architecture: Architecture
    styles: tuple[str, ...] = Field(min_length=1)
    clip: ClipSpec
    trained_precision: Precision = "exact"
    keyword_template: str = "{}"
    length_bonus: float = 0.0
    naming_margin: float | None = None
    composed_styles: tuple[str, ...] = ()  # Their captions are composed for graphics, names and text.
    writing: dict[str, StyleWriting] = {}  # By style.
    names: tuple[ProperName, ...] = ()  # Each is also an entry of the dictionary.
    sources: tuple[SourceRecord, ...] = ()
    scores: dict[str, float] = {}
    sha256: dict[str, str] = {}

    def sizes(self, vocabulary: int) -> Sizes:
        return Sizes(self.clip.grid_width, self.clip.vector_width, vocabulary, len(self.styles))


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    network: Captioner
    tokenizer: Tokenizer
    dictionary: Dictionary

    def with_manifest(self, **changes: object) -> "Bundle":
        return replace(self, manifest=self.manifest.model_copy(update=changes))


def save_bundle(bundle: Bundle, folder: Path) -> None:
    """Write the folder, or replace the bundle that is there, all at once."""
    check_replaceable(folder)
    dictionary = bundle.dictionary
    weights = {
        name: (tensor.half() if tensor.dim() > 1 else tensor).cpu().contiguous()
        for name, tensor in bundle.network.state_dict().items()
    }
    vectors = {"vectors": _to_int8(dictionary.vectors), "centre": dictionary.centre}
    vectors |= vars(dictionary.traits) if dictionary.traits else {}
    files = {
        _WEIGHTS: safetensors.torch.save(weights),
        _VOCABULARY: "".join(f"{piece}\n" for piece in bundle.tokenizer.pieces).encode(),
        _KEYWORDS: "".join(f"{word}\n" for word in dictionary.words).encode(),
        _KEYWORD_VECTORS: safetensors.numpy.save(vectors),
    }
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = bundle.with_manifest(
        format_version=FORMAT_VERSION, sha256=digests, keyword_template=dictionary.template
    ).manifest
    files[_MANIFEST] = manifest.model_dump_json(indent=2).encode() + b"\n"
    try:
        with atomic_path(folder.resolve()) as draft:
            draft.mkdir()
            for name, data in files.items():
                (draft / name).write_bytes(data)
    except OSError as error:
        raise BundleError(f"Cannot write the bundle {folder}: {error.strerror}.") from error


def check_replaceable(folder: Path) -> None:
    """Refuse a destination that holds anything but a bundle, since saving replaces it whole."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / _WEIGHTS).exists() or any(path.name not in FILES for path in folder.iterdir()):
        raise BundleError(f"{folder} holds files that are not part of a bundle. Name a new or empty folder.")


def load_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads(_read(folder, _MANIFEST))
        version = fields["format_version"]
        if version > FORMAT_VERSION:
            raise BundleError(
                f"{folder} is in bundle format {version}, and this unicap reads up to {FORMAT_VERSION}. "
                "Upgrade unicap."
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(folder, f"{_MANIFEST}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{_MANIFEST} is not JSON with a format_version") from error


def load_bundle(folder: Path) -> Bundle:
    manifest = load_manifest(folder)

    def verified(name: str) -> bytes:
        data = _read(folder, name)
        if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
            raise _damaged(folder, f"{name} does not match the checksum in {_MANIFEST}")
        return data

    tokenizer = Tokenizer(verified(_VOCABULARY).decode().split("\n")[:-1])
    with torch.random.fork_rng(devices=[]):  # Loading must not move a training run's random state.
        network = build_network(manifest.architecture, manifest.sizes(len(tokenizer)))
    try:
        network.load_state_dict(safetensors.torch.load(verified(_WEIGHTS)))
    except RuntimeError as error:
        raise _damaged(folder, f"the weights do not fit the architecture in {_MANIFEST}") from error
    stored = safetensors.numpy.load(verified(_KEYWORD_VECTORS))
    vectors = stored["vectors"].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    words = tuple(verified(_KEYWORDS).decode().split("\n")[:-1])
    traits = Traits(stored["priors"], stored["things"], stored["everyday"]) if "priors" in stored else None
    dictionary = Dictionary(words, vectors, stored["centre"], manifest.keyword_template, traits)
    return Bundle(manifest, network.eval(), tokenizer, dictionary)


def _to_int8(vectors: Floats) -> np.ndarray:
    """Unit vectors need no stored scale: loading normalises them again."""
    scaled: np.ndarray = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True))
    return scaled.astype(np.int8)


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise BundleError(
            f"Cannot read {folder / name}: {error.strerror}. Name the whole folder that unicap-train wrote."
        ) from error


def _damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(f"The bundle {folder} is damaged: {cause}. Copy or download it again.")
