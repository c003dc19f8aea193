"""`unicap` with the toy model, whose batches wait while the working folder has a file named hold.

A file named break is taken by one process, whose every batch then fails as after a fatal CUDA error.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

FATAL = "CUDA error: an illegal memory access was encountered\nFor debugging consider passing ..."


def load(settings):
    from tests.servers import toy_engine
    from tests.toys import ToyEncoder, toy_pipeline, toy_pixels

    broken = []

    def before(pixels):
        with suppress(FileNotFoundError):
            Path("break").unlink()
            broken.append(True)
        if broken:
            raise RuntimeError(FATAL)
        with Path("batches").open("a") as file:
            file.write(f"{os.getpid()} {len(pixels)}\n")
        while Path("hold").exists():
            time.sleep(0.01)
        if (pixels == toy_pixels(1, 99)).all():
            raise RuntimeError("a secret inside")

    return toy_engine(toy_pipeline(ToyEncoder(before)), settings)


def refuse(settings):
    from unicap.model.contract.errors import BundleError

    raise BundleError("There is no such bundle.")
