"""`unicap`. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import Any

import typer
from pydantic import ValidationError

from model.errors import UnicapError
from service.commands.caption import caption
from service.commands.export import export
from service.commands.flags import with_flags
from service.commands.score import score
from service.settings import Settings, explain

app = typer.Typer(
    help="Caption images.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


@app.command()
@with_flags("flags", Settings)
def serve(context: typer.Context, flags: dict[str, Any]) -> None:
    """Serve captions over REST and gRPC."""
    settings = Settings(**flags)
    from service.logs import configure_logs
    from service.server import load_model, run_loop, serve_alone

    configure_logs(settings.log_format)
    run_loop(serve_alone(settings, context.obj or load_model))  # Benchmarks give the context another loader.


app.command()(caption)
app.command()(score)
app.command()(export)


def main() -> None:
    try:
        app()
    except ValidationError as error:
        sys.exit(f"Error: {explain(error)}")
    except UnicapError as error:
        sys.exit(f"Error: {error}")
