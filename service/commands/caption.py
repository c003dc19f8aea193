"""The flags of `unicap caption`."""

import io
import sys
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from model.errors import UnicapError
from model.options import Options, parse_options
from model.text.escaping import as_line
from service.bulk.job import Format, Job, Shard, SidecarMode
from service.commands.flags import with_flags
from service.settings import ModelSettings, explain

SOME_FAILED, STOPPED = 1, 2

# The rest bound a server's queue and deadline, and a run has neither.
_MODEL_FLAGS = """
    model regions_model device precision triton_url clip_dir threads max_batch_size
    max_image_bytes max_pixels decode_memory_bytes
""".split()


# The settings read their own variables, which leaves in `model_flags` only what was typed.
@with_flags("model_flags", ModelSettings, only=_MODEL_FLAGS, env=False)
@with_flags("wording", Options, env=False)
def caption(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="Images, and folders to search for them."),
    ],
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
    shard: Annotated[str, typer.Option(metavar="I/N", help="Do part I of N, counted from 1.")] = "1/1",
    force: Annotated[
        bool, typer.Option("--force", help="Replace an --output that cannot be continued.")
    ] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Forget what earlier runs finished.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="No progress bar and no summary.")] = False,
    url: Annotated[
        str | None, typer.Option(envvar="UNICAP_URL", help="A running service; else the model loads here.")
    ] = None,
    api_key: Annotated[str | None, typer.Option(envvar="UNICAP_API_KEY", help="The key for --url.")] = None,
    concurrency: Annotated[
        int | None,
        typer.Option(min=1, max=4096, show_default="enough to fill batches", help="Images in flight."),
    ] = None,
    patience: Annotated[
        float, typer.Option(min=0, help="Seconds to keep trying while the service is busy or away.")
    ] = 300,
) -> None:
    """Caption images and folders of them. With --output or --sidecar, a second run resumes the first."""
    from model.api.client import Client, Retry
    from service.bulk.backend import Backend, local_backend, remote_backend
    from service.bulk.run import run

    def connect() -> AbstractAsyncContextManager[Backend]:
        retry = Retry(patience, "--patience")
        if settings is None:
            return remote_backend(Client(url or "", api_key, retry), job.options, concurrency)
        from service.core.engine import load_engine  # Imports torch, which takes seconds.

        # The model loads here, before there is an event loop to hold back Ctrl-C.
        engine = (context.obj or load_engine)(settings)  # Tests give the context a toy model's loader.
        return local_backend(engine, settings, job.options, concurrency, retry)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if output == Path("-"):
        output = None
    try:
        if json and format not in (None, Format.JSONL):
            raise UnicapError(f"--json and --format {format} disagree. Give one of them.")
        settings = _settings(model_flags, url)
        job = Job(
            paths=tuple(paths),
            options=parse_options(wording),
            model=settings.model if settings else None,
            regions_model=str(settings.regions_model) if settings and settings.regions_model else None,
            format=Format.JSONL if json else format or Format.suited_to(output),
            output=output,
            sidecar=sidecar_mode or (SidecarMode.SKIP if sidecar else None),
            shard=Shard.parse(shard),
            force=force,
            restart=restart,
            quiet=quiet,
        )
        failed = run(job, connect)
    except UnicapError as error:
        print(f"Error: {as_line(str(error))}", file=sys.stderr)
        raise typer.Exit(STOPPED) from error
    if failed:
        raise typer.Exit(SOME_FAILED)


def _settings(flags: dict[str, Any], url: str | None) -> ModelSettings | None:
    if url:
        if flags:
            name = next(iter(flags)).replace("_", "-")
            raise UnicapError(f"--{name} is for a model in this process. Leave out it or --url (UNICAP_URL).")
        return None
    try:
        return ModelSettings(**flags)
    except ValidationError as error:
        raise explain(error) from error
