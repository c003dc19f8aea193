"""`unicap` with the toy encoder: python -m tests.datasets.toy_command dataset --model BUNDLE ...

Each model adds its pid to BUNDLE.batches for a batch. Past as many as BUNDLE.limit says, it waits.
"""

import os
import time
from contextlib import suppress
from pathlib import Path


def load(settings):
    from tests.servers import toy_engine
    from tests.toys import CPU, ToyEncoder, WholePipeline
    from unicap.model.bundle.folder import load_bundle
    from unicap.model.runtime.hardware import Hardware

    bundle = Path(settings.model)
    batches, limit = bundle.with_suffix(".batches"), bundle.with_suffix(".limit")

    def before(pixels):
        with batches.open("a") as file:
            file.write(f"{os.getpid()}\n")
        with suppress(FileNotFoundError):
            while batches.read_text().split().count(str(os.getpid())) > int(limit.read_text() or 0):
                time.sleep(0.05)

    return toy_engine(WholePipeline(load_bundle(bundle), ToyEncoder(before), Hardware(CPU)), settings)


if __name__ == "__main__":
    from tests.datasets import toy_command  # Under the name by which Ray's workers can find it.
    from unicap.service.cli import main

    main(toy_command.load)
