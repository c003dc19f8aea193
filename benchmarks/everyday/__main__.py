"""Read captions of everyday pictures blind: python -m benchmarks.everyday --help"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.everyday.captions import Context, caption_pictures, context_for
from benchmarks.everyday.parts import Family, read_part, select
from benchmarks.everyday.records import read_records, write_records
from benchmarks.everyday.sheets import make_sheets, read_systems
from benchmarks.everyday.sources import SOURCES, Source, make_set
from benchmarks.everyday.tally import Verdict, read_verdicts, table
from unicap.model.contract.errors import UnicapError

app = typer.Typer(add_completion=False, no_args_is_help=True)
Part = Annotated[Path, typer.Argument(help="A folder of pictures, with an index.jsonl or a truth.json.")]
Only = Annotated[Family | None, typer.Option(help="Leave the other pictures out.")]
Limit = Annotated[int | None, typer.Option(min=1, help="So many pictures, at random but always the same.")]


@app.command()
def make(
    out: Path,
    base: Annotated[str, typer.Option(help="A URL or folder above OWNER/NAME.")] = "https://github.com",
    sources: Path = SOURCES,
) -> None:
    """Fetch the pictures into OUT/tuning and OUT/held."""
    if failures := make_set(read_records(sources, Source), base, out):
        raise UnicapError(
            "\n".join(["The set lacks these repositories. Run again to retry them.", *failures])
        )


@app.command()
def caption(
    part: Part,
    out: Path,
    url: Annotated[str, typer.Option(help="The running service's.")],
    context: Annotated[Context, typer.Option(help="Send the picture's own path, or another's.")] = "none",
    only: Only = None,
    limit: Limit = None,
    jobs: Annotated[int, typer.Option(min=1, help="Requests at a time.")] = 2,
) -> None:
    """Write the service's replies to OUT, a new JSONL file."""
    if out.exists() and out.stat().st_size:
        raise UnicapError(f"{out} exists. Delete it, or name another file.")
    pictures = read_part(part)
    chosen = select(pictures, only, limit)
    contexts = {part / picture.file_name: context_for(picture, pictures, context) for picture in chosen}
    write_records(out, caption_pictures(url, contexts, jobs))


@app.command()
def sheets(part: Part, reading: Path, captions: list[Path], only: Only = None, limit: Limit = None) -> None:
    """Make the new folder READING from several systems' CAPTIONS. Show a reader only its sheets folder."""
    pictures = read_part(part)
    systems = read_systems(captions, pictures)
    count = make_sheets(part, select(pictures, only, limit), systems, reading)
    print(f"{count} sheets and the reader's instructions are in {reading / 'sheets'}.")


@app.command()
def tally(
    reading: Annotated[Path, typer.Argument(help="A graded reading's folder, or saved verdicts.")],
    save: Annotated[Path | None, typer.Option(help="A JSONL file for the verdicts.")] = None,
) -> None:
    """Count each system's grades."""
    verdicts = read_verdicts(reading) if reading.is_dir() else read_records(reading, Verdict)
    print(table(verdicts))
    if save:
        write_records(save, verdicts)


if __name__ == "__main__":
    try:
        app()
    except (UnicapError, OSError) as error:
        sys.exit(str(error))
