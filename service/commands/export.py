"""`unicap export`: write a Triton model repository."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from unicap.service.commands.flags import with_flags
from unicap.service.settings import ModelSettings


@with_flags("model_flags", ModelSettings, only=["model", "clip_dir", "precision"])
def export(
    out: Annotated[
        Path, typer.Argument(file_okay=False, help="The repository's folder. Other models in it are kept.")
    ],
    model_flags: dict[str, Any],
    cpu_only: Annotated[
        bool,
        typer.Option("--cpu-only", envvar="UNICAP_CPU_ONLY", help="Leave out the GPU and TensorRT files."),
    ] = False,
    triton_batch: Annotated[
        int, typer.Option(envvar="UNICAP_TRITON_BATCH", min=1, max=1024, help="The largest batch.")
    ] = 16,
    triton_queue: Annotated[
        int, typer.Option(envvar="UNICAP_TRITON_QUEUE", min=1, max=65536, help="Requests that may wait.")
    ] = 64,
    triton_threads: Annotated[
        int | None,
        typer.Option(envvar="UNICAP_TRITON_THREADS", min=1, show_default="all cores", help="On the CPU."),
    ] = None,
) -> None:
    """Write a Triton model repository for a bundle's CLIP image and text encoders."""
    # PyTorch takes seconds to import, which `--help` should not wait for.
    from unicap.model.bundle.folder import load_manifest
    from unicap.model.bundle.hub import find_bundle
    from unicap.model.encoders.store import ClipStore
    from unicap.model.encoders.triton.configs import Serving
    from unicap.model.encoders.triton.repository import BUILD_SCRIPT, export_repository

    settings = ModelSettings(**model_flags)
    manifest = load_manifest(find_bundle(settings.model))
    spec, side = manifest.clip, manifest.architecture.grid_side
    serving = Serving(settings.precision, cpu_only, triton_batch, triton_queue, triton_threads, side)
    written = export_repository(out, spec, ClipStore(clip_dir=settings.clip_dir), serving)

    typer.echo(f"Wrote {spec.label} to {out}." if written else f"{out} is up to date.")
    serve = f"tritonserver --model-repository={shlex.quote(str(out.resolve()))}"
    typer.echo(f"CPU:       {serve}")
    if not cpu_only:
        build = f"python3 {shlex.quote(str(out.resolve() / BUILD_SCRIPT))}"
        typer.echo(f"GPU:       {serve} --model-config-name=gpu")
        typer.echo(f"TensorRT:  {build} && {serve} --model-config-name=tensorrt")
