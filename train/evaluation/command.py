"""`unicap-train evaluate`, and what it prints."""

import json

from rich.console import Console
from rich.table import Column, Table

from unicap.train.evaluation.settings import Settings
from unicap.train.flags import flags_from


@flags_from(Settings)
def evaluate(settings: Settings) -> None:
    """Score a results file, a bundle or a running service with the field's metrics."""
    from unicap.train.evaluation.run import run_evaluation

    scores = run_evaluation(settings)
    if settings.as_json:
        print(json.dumps(scores.as_json()))
        return
    first, *others = scores.header()
    table = Table(first, *(Column(name, justify="right") for name in others), box=None)
    for row in scores.rows():
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    for part in (table, *scores.footnotes()):
        console.print(part)
