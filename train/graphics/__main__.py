"""python -m train.graphics: each command makes some files of model/extras/graphics again."""

import random
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from safetensors.numpy import save_file

from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.contract.errors import DataError
from unicap.model.encoders.local import local_text_encoder
from unicap.model.encoders.store import ClipStore
from unicap.model.perception.forms import GRAPHICS
from unicap.model.perception.kinds import Questions
from unicap.model.perception.stored import RECOGNITION, read_prompts
from unicap.model.runtime.hardware import Hardware
from unicap.model.writers.thresholds import USABLE
from unicap.train.graphics.drawn.misreading import misread
from unicap.train.graphics.forms import Embed, train_forms
from unicap.train.graphics.labels import read_labels
from unicap.train.graphics.layout import rows_of, train_layout
from unicap.train.graphics.seeing import find_pictures, see
from unicap.train.graphics.topics import train_topics
from unicap.train.graphics.worth import fit_worth, out_of_fold, read_verdicts

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def models(
    pictures: Annotated[list[Path], typer.Argument(help="The folders that hold the labelled pictures.")],
    node_modules: Annotated[Path, typer.Option(help="With Vega, Vega-Lite, Plotly and Mermaid.")],
    charts: Annotated[Path, typer.Option(help="A checkout of vis-nlp/OpenCQA.")],
    pages: Annotated[Path, typer.Option(help="A checkout of NoviScl/Design2Code.")],
    out: Path = GRAPHICS,
) -> None:
    """Train the models of forms, of topics and of the lines' roles."""
    from unicap.train.graphics.drawn.corpus import draw_all  # Only this command needs Playwright.

    labels, chance = read_labels(), random.Random(0)
    try:
        files = find_pictures(labels, pictures)
    except DataError as error:
        raise typer.BadParameter(str(error)) from error
    drawn = rows_of([misread(one, chance) for one in draw_all(node_modules, charts, pages)])
    seen = list(see(labels, files, load_bundle(STARTER)))
    real = rows_of([one.example() for one in seen if one.label.blocks is not None])
    save_file(train_layout(drawn, real), out / "layout.safetensors")
    save_file(train_topics(seen, _text_encoder()), out / "topics.safetensors")
    weights = train_forms(seen, Questions(read_prompts(RECOGNITION / "questions.toml")), _text_encoder())
    save_file({"weights": np.ascontiguousarray(weights, np.float16)}, out / "forms.safetensors")


@app.command()
def worth(out: Path = GRAPHICS) -> None:
    """Fit `reliability` and `review` to the verdicts, and say how they do out of fold."""
    verdicts = read_verdicts()
    (out / "worth.json").write_text(
        fit_worth(verdicts).model_dump_json(indent=2) + "\n", "utf-8", newline="\n"
    )
    grades = np.array([one.grade for one in verdicts])
    passed = np.array([usable >= USABLE for _, usable in out_of_fold(verdicts)])
    for name, some in (("All", grades), ("No review", grades[passed])):
        shares = ", ".join(f"{np.mean(some == grade):.0%} {grade}" for grade in "PTE")
        print(f"{name}: {len(some)} captions, {shares}")


def _text_encoder() -> Embed:
    return local_text_encoder(load_bundle(STARTER).manifest.clip, ClipStore(), Hardware.choose("cpu")).encode


if __name__ == "__main__":
    app()
