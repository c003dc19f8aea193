"""`unicap`. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import TYPE_CHECKING, Any

import typer
from pydantic import ValidationError

from unicap.model.contract.errors import UnicapError
from unicap.service.commands.alt import alt
from unicap.service.commands.caption import caption
from unicap.service.commands.dataset import dataset
from unicap.service.commands.export import export
from unicap.service.commands.flags import with_flags
from unicap.service.commands.score import score
from unicap.service.commands.search import search
from unicap.service.settings import Settings, explain

if TYPE_CHECKING:
    from unicap.service.server import Loader

app = typer.Typer(
    help="Caption images.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


@app.command()
@with_flags("flags", Settings)
def serve(context: typer.Context, flags: dict[str, Any]) -> None:
    """Serve captions over REST and gRPC."""
    settings = Settings(**flags)
    from unicap.service.logs import configure_logs
    from unicap.service.server import load_model, run_loop, serve_alone
    from unicap.service.workers.plan import make_plan

    configure_logs(settings.log_format)
    plan, load = make_plan(settings), context.obj or load_model
    if not plan.is_one_process:
        from unicap.service.workers.supervisor import supervise

        supervise(settings, plan, load)
    else:
        run_loop(serve_alone(plan.engines[0], load))


app.command()(caption)
app.command()(alt)
app.command()(dataset)
app.command()(search)
app.command()(score)
app.command()(export)


def main(load: "Loader | None" = None) -> None:
    """Tests and benchmarks give another loader of the model."""
    try:
        app(obj=load)
    except ValidationError as error:
        sys.exit(f"Error: {explain(error)}")
    except UnicapError as error:
        sys.exit(f"Error: {error}")
