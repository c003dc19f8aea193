import pytest
import typer
from typer.testing import CliRunner

from unicap.model.contract.options import Options
from unicap.service.commands.flags import with_flags
from unicap.service.settings import Settings

SWITCHES = [
    (model, name, field.default)
    for model in (Options, Settings)
    for name, field in model.model_fields.items()
    if field.annotation is bool
]


@pytest.mark.parametrize(("model", "name", "default"), SWITCHES)
def test_every_switch_can_leave_its_default(model, name, default):
    app, seen = typer.Typer(), []

    @app.command()
    @with_flags("flags", model, env=False)
    def command(flags):
        seen.append(flags)

    for arguments in ([], [f"--{'no-' * default}{name.replace('_', '-')}"]):
        CliRunner().invoke(app, arguments)
    assert seen == [{}, {name: not default}]
