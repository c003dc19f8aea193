"""The flags of `unicap search`, and how its matches are printed."""

import json
import sys
from typing import Annotated, Any

import typer

from unicap.model.contract.errors import UnicapError
from unicap.model.text.escaping import as_line, as_unicode
from unicap.service.bulk.finding.walk import Selection
from unicap.service.commands import folders
from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings

_MODEL_FLAGS = [name for name in folders.MODEL_FLAGS if not name.startswith(("writer_", "scorer"))]


@with_flags("model_flags", ModelSettings, only=_MODEL_FLAGS, env=False)
def search(
    context: typer.Context,
    query: Annotated[
        str, typer.Argument(help="What to find, in English. With -, each line of standard input is a query.")
    ],
    paths: folders.Paths,
    model_flags: dict[str, Any],
    limit: Annotated[int, typer.Option(min=1, help="Matches to print.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="JSON Lines, with each match's score.")] = False,
    exclude: folders.Exclude = None,
    follow_links: folders.FollowLinks = False,
    quiet: folders.Quiet = False,
    url: folders.Url = None,
    api_key: folders.ApiKey = None,
    concurrency: folders.Concurrency = None,
    patience: folders.Patience = 300,
) -> None:
    """Find photos by what they show, best first. New and changed photos are indexed on the way."""
    from unicap.service.bulk.formats import json_path
    from unicap.service.bulk.search.run import open_search

    with folders.explaining_errors():
        if not query.strip():
            raise UnicapError('The query is empty. Say what to find: unicap search "a dog on a beach" FOLDER')
        settings = folders.model_settings(model_flags, url)
        connect = folders.connector(context, settings, url, api_key, concurrency, patience)
        selection = Selection(tuple(paths), tuple(exclude or ()), follow_links)
        with open_search(selection, connect, quiet) as (find, failed):
            for text in filter(None, map(str.strip, sys.stdin if query == "-" else [query])):
                for path, score in find(as_unicode(text), limit):
                    row = {"query": as_unicode(text), **json_path(path), "score": round(score, 4)}
                    print(json.dumps(row) if as_json else as_line(str(path)))
                print(end="\n" if query == "-" and not as_json else "", flush=True)
    if failed:
        raise typer.Exit(folders.SOME_FAILED)
