"""Checks a container's arguments and variables against the real command line."""

import typer.main

from unicap.service.cli import app
from unicap.service.settings import Settings

_COMMANDS = typer.main.get_command(app).commands


def default(setting):
    return Settings.model_fields[setting].default


def variables(*commands):
    return {parameter.envvar for name in commands for parameter in _COMMANDS[name].params} - {None}


def parse(command, environment, monkeypatch):
    """The values that `unicap` would take from both. An unknown flag or a bad value raises."""
    program, name, *arguments = command
    assert program == "unicap"
    with monkeypatch.context() as patch:
        for variable in variables(name):
            patch.setenv(variable, environment.get(variable, ""))
        return _COMMANDS[name].make_context(name, arguments).params
