"""`unicap` with the toy model, whose batches wait while the working folder has a file named hold."""

import os
import time
from pathlib import Path


def load(settings):
    from tests.servers import toy_engine
    from tests.toys import ToyEncoder, toy_pipeline, toy_pixels

    def before(pixels):
        with Path("batches").open("a") as file:
            file.write(f"{os.getpid()} {len(pixels)}\n")
        while Path("hold").exists():
            time.sleep(0.01)
        if (pixels == toy_pixels(1, 99)).all():
            raise RuntimeError("a secret inside")

    return toy_engine(toy_pipeline(ToyEncoder(before)), settings)


def refuse(settings):
    from model.errors import BundleError

    raise BundleError("There is no such bundle.")
