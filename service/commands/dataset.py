"""The flags of `unicap dataset`."""

from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer

from unicap.model.contract.options import Options, parse_options
from unicap.service.bulk.job import Shard
from unicap.service.commands import folders
from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings

_WORDING = [name for name in Options.model_fields if name not in ("region", "ordered")]


@with_flags("model_flags", ModelSettings, only=folders.MODEL_FLAGS, env=False)
@with_flags("wording", Options, only=_WORDING, env=False)
def dataset(
    invocation: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="WebDataset or Parquet shards: paths, patterns or URLs."),
    ],
    out: Annotated[str, typer.Option(metavar="FOLDER", help="For a Parquet file a shard; may be a URL.")],
    wording: dict[str, Any],
    model_flags: dict[str, Any],
    embed: Annotated[bool, typer.Option("--embed", help="Add each picture's vector.")] = False,
    score_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Score this caption, such as txt, and the new one.")
    ] = None,
    image_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The picture's column or suffix, if there are several.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto.")
    ] = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Do part I of N, counted from 1.")] = "1/1",
    quiet: folders.Quiet = False,
) -> None:
    """Caption a whole data set, into Parquet. A second run does only the missing shards."""
    with folders.explaining_errors():
        import_module("unicap.model.shards.parquet")  # First, since it says how to get pyarrow.
        from unicap.model.shards.finding import Place
        from unicap.service.bulk.datasets.cluster import parts_from_cluster
        from unicap.service.bulk.datasets.job import Job, ModelFacts
        from unicap.service.bulk.datasets.one_machine import parts_from_here
        from unicap.service.bulk.datasets.run import list_shards, run

        settings = folders.model_settings(model_flags, None)
        assert settings  # Only a --url has none.
        options, share, shards = parse_options(wording), Shard.parse(shard), list_shards(sources)
        job = Job(settings, ModelFacts.of(settings), options, embed, score_column, image_column or None)
        runner = parts_from_here if ray is None else partial(parts_from_cluster, ray)
        make_parts = partial(runner, load=invocation.obj)
        went_well = run(
            shards, share, Place.at(out), job, job.identity(folders.MODEL_FLAGS), make_parts, quiet
        )
    if not went_well:
        raise typer.Exit(folders.SOME_FAILED)
