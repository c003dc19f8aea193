"""What `unicap caption` and `unicap search` share: the files that they take, and the model that they ask."""

import io
import sys
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from unicap.model.contract.errors import UnicapError
from unicap.model.text.escaping import as_line
from unicap.service.settings import ModelSettings, explain

if TYPE_CHECKING:
    from unicap.service.bulk.backend import Backend, Connect

SOME_FAILED, STOPPED = 1, 2

# The other settings bound a server's queue and deadline, and a run has neither.
MODEL_FLAGS = """
    model scorer device precision triton_url clip_dir threads max_batch_size
    max_image_bytes max_pixels decode_memory_bytes
    writer_url writer_model writer_timeout writer_concurrency
""".split()

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", readable=False, help="Images, and folders to search for them."),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Leave out files and folders that match, such as '*.nef' or old."),
]
FollowLinks = Annotated[bool, typer.Option("--follow-links", help="Go into links to folders.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="No progress bar and no summary.")]
Url = Annotated[
    str | None, typer.Option(envvar="UNICAP_URL", help="A running service; else the model loads here.")
]
ApiKey = Annotated[str | None, typer.Option(envvar="UNICAP_API_KEY", help="The key for --url.")]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=4096, show_default="enough to fill batches", help="Images in flight.")
]
Patience = Annotated[
    float, typer.Option(min=0, help="Seconds to keep trying while the service is busy or away.")
]


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Within it, standard output is UTF-8, and an error ends the command with a message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        yield
    except UnicapError as error:
        print(f"Error: {as_line(str(error))}", file=sys.stderr)
        raise typer.Exit(STOPPED) from error


def model_settings(flags: dict[str, Any], url: str | None) -> ModelSettings | None:
    """None for a service. The settings read their own variables, so `flags` has only what was typed."""
    if url:
        if flags:
            name = next(iter(flags)).replace("_", "-")
            raise UnicapError(f"--{name} is for a model in this process. Leave out it or --url (UNICAP_URL).")
        return None
    try:
        return ModelSettings(**flags)
    except ValidationError as error:
        raise explain(error) from error


def connector(
    context: typer.Context,
    settings: ModelSettings | None,
    url: str | None,
    api_key: str | None,
    concurrency: int | None,
    patience: float,
) -> "Connect":
    from unicap.model.api.client import Client, Retry
    from unicap.service.bulk.backend import local_backend, remote_backend

    def connect() -> AbstractAsyncContextManager["Backend"]:
        retry = Retry(patience, "--patience")
        if settings is None:
            return remote_backend(Client(url or "", api_key, retry), concurrency)
        from unicap.service.core.engine import load_engine  # Imports torch, which takes seconds.

        # The model loads here, before there is an event loop to hold back Ctrl-C.
        engine = (context.obj or load_engine)(settings)  # Tests give the context a toy model's loader.
        return local_backend(engine, settings, concurrency, retry)

    return connect
