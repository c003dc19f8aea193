"""The flags of `unicap caption`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from unicap.model.contract.errors import UnicapError
from unicap.model.contract.options import Options, parse_options
from unicap.service.bulk.finding.walk import Selection
from unicap.service.bulk.job import ContextSource, Format, Job, Shard, SidecarMode, XmpName
from unicap.service.bulk.template import Template
from unicap.service.commands import folders
from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings


@with_flags("model_flags", ModelSettings, only=[*folders.MODEL_FLAGS, "regions_model"], env=False)
@with_flags("wording", Options, env=False)
def caption(
    invocation: typer.Context,
    paths: folders.Paths,
    wording: dict[str, Any],
    model_flags: dict[str, Any],
    json: Annotated[bool, typer.Option("--json", help="Short for --format jsonl.")] = False,
    format: Annotated[
        Format | None, typer.Option(show_default="text, or by --output's suffix", help="How rows look.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Write to this file, or continue it."),
    ] = None,
    sidecar: Annotated[bool, typer.Option("--sidecar", help="Write a .txt file beside each image.")] = False,
    sidecar_mode: Annotated[
        SidecarMode | None,
        typer.Option(show_default="skip", help="What to do where there is one. Implies --sidecar."),
    ] = None,
    xmp: Annotated[
        bool, typer.Option("--xmp", help="Add the caption and tags to photo.jpg.xmp, for photo managers.")
    ] = False,
    xmp_lightroom: Annotated[
        bool, typer.Option("--xmp-lightroom", help="As --xmp, but a new sidecar is called photo.xmp.")
    ] = False,
    template: Annotated[
        str | None, typer.Option(help='Literal text around the result, such as "ohwx, {caption}, {tags}".')
    ] = None,
    context_from: Annotated[
        list[str] | None,
        typer.Option(
            show_default="name,metadata", help="Context from each file: name, folder, metadata or none."
        ),
    ] = None,
    min_reliability: Annotated[
        float, typer.Option(min=0, max=1, help="List less reliable captions for review; do not write them.")
    ] = 0,
    index: Annotated[bool, typer.Option(help="Keep each photo's vector for `unicap search`.")] = True,
    exclude: folders.Exclude = None,
    follow_links: folders.FollowLinks = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Do part I of N, counted from 1.")] = "1/1",
    force: Annotated[
        bool, typer.Option("--force", help="Replace an --output that cannot be continued.")
    ] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Forget what earlier runs finished.")] = False,
    quiet: folders.Quiet = False,
    url: folders.Url = None,
    api_key: folders.ApiKey = None,
    concurrency: folders.Concurrency = None,
    patience: folders.Patience = 300,
) -> None:
    """Caption images and folders of them. With --output, --sidecar or --xmp, a second run resumes."""
    from unicap.service.bulk.run import run

    if output == Path("-"):
        output = None
    with folders.explaining_errors():
        if json and format not in (None, Format.JSONL):
            raise UnicapError(f"--json and --format {format} disagree. Give one of them.")
        if not 0 <= min_reliability <= 1:  # The flag's own bounds let "nan" through.
            raise UnicapError("--min-reliability takes a number from 0 to 1.")
        settings = folders.model_settings(model_flags, url)
        job = Job(
            selection=Selection(tuple(paths), tuple(exclude or ()), follow_links),
            options=parse_options(wording),
            context_from=ContextSource.parse(context_from or ()),
            model=settings.model if settings else None,
            regions_model=str(settings.regions_model) if settings and settings.regions_model else None,
            writer_model=settings.writer_model if settings else None,
            format=Format.JSONL if json else format or Format.suited_to(output),
            output=output,
            sidecar=sidecar_mode or (SidecarMode.SKIP if sidecar else None),
            xmp=XmpName.LIGHTROOM if xmp_lightroom else XmpName.FULL if xmp else None,
            template=None if template is None else Template(template),
            min_reliability=min_reliability,
            index=index,
            shard=Shard.parse(shard),
            force=force,
            restart=restart,
            quiet=quiet,
        )
        failed = run(job, folders.connector(invocation, settings, url, api_key, concurrency, patience))
    if failed:
        raise typer.Exit(folders.SOME_FAILED)
