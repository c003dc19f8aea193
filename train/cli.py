"""`unicap-train`. Commands import what they need when they run, so that `--help` is quick."""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from unicap.model.contract.errors import DataError, UnicapError
from unicap.train.flags import STARTER, ClipDir, Device, Encoding

if TYPE_CHECKING:
    from unicap.model.encoders.store import ClipStore
    from unicap.model.runtime.hardware import Hardware

app = typer.Typer(help="Make and measure unicap bundles.", no_args_is_help=True, add_completion=False)

Out = Annotated[Path, typer.Option(help="The folder for the new bundle.")]
Base = Annotated[Path, typer.Option("--model", help="The bundle to build on.", show_default="the starter")]


@app.command()
def run(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe.")],
    out: Out,
    run_dir: Annotated[Path | None, typer.Option(help="For checkpoints.", show_default="OUT.run")] = None,
    device: Device = "auto",
    clip_dir: ClipDir = None,
) -> None:
    """Train a bundle from a recipe. Run it again to resume."""
    from unicap.train.recipe import load_recipe
    from unicap.train.run import run_recipe

    folder = run_dir or Path(f"{out.resolve()}.run")
    run_recipe(load_recipe(recipe), out, folder, *_machine(clip_dir, device))


@app.command()
def tune_scorer(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe with a scorer table.")],
    out: Annotated[Path, typer.Option(help="The new scorer's file.")],
    device: Device = "auto",
    clip_dir: ClipDir = None,
) -> None:
    """Tune CLIP for scoring captions."""
    from unicap.train.recipe import load_recipe
    from unicap.train.scorer.run import tune_scorer

    folder = Path(f"{out.resolve()}.run")
    tune_scorer(load_recipe(recipe), out, folder, *_machine(clip_dir, device))


@app.command()
def add_style(
    name: Annotated[str, typer.Argument(help="The new style's name.")],
    data: Annotated[Path, typer.Argument(help="A folder of captioned images, or a caption file.")],
    out: Out,
    model: Base = STARTER,
    images: Annotated[Path | None, typer.Option(help="The images' folder, if not beside DATA.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Batches of 16 captions.")] = 100,
    device: Device = "auto",
    clip_dir: ClipDir = None,
    encoding: Encoding = None,
) -> None:
    """Teach a bundle to write like your captions. Its other styles do not change."""
    from unicap.train.new_style import add_style
    from unicap.train.sources import Source

    _check_out(out, model)
    source = Source(path=data, images=images, encoding=encoding)
    add_style(name, source, model, out, steps, *_machine(clip_dir, device))


@app.command()
def add_words(
    words: Annotated[Path, typer.Argument(help="On each line a word, or NAME | ARTICLE | KIND.")],
    out: Out,
    model: Base = STARTER,
    precision: Annotated[Literal["fast", "exact"], typer.Option(help="Of the text encoder.")] = "fast",
    encoding: Encoding = None,
    clip_dir: ClipDir = None,
) -> None:
    """Add keywords and proper names to a bundle, with no training."""
    from unicap.model.bundle.folder import load_bundle, save_bundle
    from unicap.model.encoders.store import ClipStore
    from unicap.model.runtime.hardware import Hardware
    from unicap.train.data.embedding import Embedder
    from unicap.train.keywords.new_words import read_entries, with_entries

    _check_out(out, model)
    bundle, entries = load_bundle(model), read_entries(words, encoding)
    hardware, store = Hardware.choose("cpu", precision), ClipStore(clip_dir=clip_dir)
    grown = with_entries(bundle, entries, Embedder(bundle.manifest.clip, store, hardware))
    save_bundle(grown, out)
    added = len(grown.dictionary.words) - len(bundle.dictionary.words)
    typer.echo(f"Wrote {out} with {added} new keywords and names.", err=True)


@app.command()
def dictionary(
    corpora: Annotated[list[Path], typer.Argument(help="Text files or caption sources.")],
    size: Annotated[int, typer.Option(min=1)] = 11_500,
    min_count: Annotated[int, typer.Option(min=1)] = 5,
    remove_names: Annotated[bool, typer.Option(help="Leave out people's names.")] = True,
    encoding: Encoding = None,
) -> None:
    """Print the commonest words of some text, as a list for a recipe or for add-words."""
    from unicap.train.keywords.dictionary import choose_words
    from unicap.train.recipe import Words
    from unicap.train.sources import Source

    sources = tuple(Source(path=path, encoding=encoding) for path in corpora)
    config = Words(corpora=sources, size=size, min_count=min_count, remove_names=remove_names)
    typer.echo("\n".join(choose_words(config)).encode())  # UTF-8, even where a redirection would not be.


def _machine(clip_dir: Path | None, device: str) -> "tuple[ClipStore, Hardware]":
    from unicap.model.encoders.store import ClipStore
    from unicap.model.runtime.hardware import Hardware

    return ClipStore(clip_dir=clip_dir), Hardware.choose(device)


def _check_out(out: Path, base: Path) -> None:
    from unicap.model.bundle.folder import check_replaceable

    check_replaceable(out)
    if out.exists() and any(out.iterdir()) and out.resolve() != base.resolve():
        raise DataError(
            f"{out} already holds a bundle, which would be lost. To add to it, pass --model {out}; "
            "otherwise name another --out."
        )


def main() -> None:
    try:
        if importlib.util.find_spec("tensorboard") is None:
            raise UnicapError("unicap-train needs the extra [train]. In the checkout: pip install '.[train]'")
        from unicap.train.evaluation.command import evaluate
        from unicap.train.labelling.command import label

        app.command()(evaluate)
        app.command()(label)
        app()
    except UnicapError as error:
        sys.exit(f"Error: {error}")
