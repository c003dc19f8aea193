"""The flags of `unicap alt`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from unicap.model.contract.errors import UnicapError
from unicap.model.contract.options import Options, parse_options
from unicap.service.bulk.finding.walk import Selection
from unicap.service.commands import folders
from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings

_WORDING = [name for name in Options.model_fields if name not in ("n", "region", "ordered")]


@with_flags("model_flags", ModelSettings, only=folders.MODEL_FLAGS, env=False)
@with_flags("wording", Options, only=_WORDING, env=False)
def alt(
    invocation: typer.Context,
    wording: dict[str, Any],
    model_flags: dict[str, Any],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...", readable=False, show_default=".", help="Documents, and folders of them."
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="List images that need alt text, with no model. The default.")
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="Write the captions that need no review, and list the rest.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Save proposals in this CSV file.")
    ] = None,
    apply: Annotated[Path | None, typer.Option(help="Write this CSV file's captions, with no model.")] = None,
    root: Annotated[
        list[Path] | None,
        typer.Option(
            file_okay=False, help="Where /paths begin. Pictures may be anywhere below it. Repeatable."
        ),
    ] = None,
    min_reliability: Annotated[
        float | None, typer.Option(min=0, max=1, help="Decide by reliability, and not by `review`.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an --output that is there.")] = False,
    exclude: folders.Exclude = None,
    quiet: folders.Quiet = False,
    url: folders.Url = None,
    api_key: folders.ApiKey = None,
    concurrency: folders.Concurrency = None,
    patience: folders.Patience = 300,
) -> None:
    """Find and fill in missing alt text in Markdown, HTML, notebooks, Word, PowerPoint and EPUB."""
    from unicap.service.bulk.documents.captioning import Captioning
    from unicap.service.bulk.documents.proposals import read_proposals
    from unicap.service.bulk.documents.run import Run
    from unicap.service.bulk.documents.site import Site
    from unicap.service.bulk.report import say

    with folders.explaining_errors():
        if check + bool(apply) + bool(write or output) > 1:
            raise UnicapError("--check and --apply each go alone. Only --write and --output go together.")
        if not 0 <= (min_reliability or 0) <= 1:  # The flag's own bounds let "nan" through.
            raise UnicapError("--min-reliability takes a number from 0 to 1.")
        if output:
            _check_output(output, force)
        run = Run(Site(Selection(tuple(paths or [Path()]), tuple(exclude or ())), tuple(root or ())))
        lacking = False
        if apply:
            run.apply(read_proposals(apply))
        elif write or output:
            settings = folders.model_settings(model_flags, url)
            connect = folders.connector(invocation, settings, url, api_key, concurrency, patience)
            run.propose(Captioning(parse_options(wording), min_reliability), connect, write, output, quiet)
        else:
            lacking = run.check()
    if not quiet:
        say(run.summary)
    if lacking or run.failed:
        raise typer.Exit(folders.SOME_FAILED)


def _check_output(output: Path, force: bool) -> None:
    """Before any caption is made."""
    if output.suffix.lower() != ".csv":
        raise UnicapError(f"--output writes CSV, so give it a name that ends in .csv, not {output}.")
    if output.exists() and not force:
        raise UnicapError(
            f"{output} is there, and may hold corrections. Choose another name, or add --force."
        )
    if not os.access(output.parent, os.W_OK):
        raise UnicapError(f"Cannot write {output}: its folder is missing or read-only.")
