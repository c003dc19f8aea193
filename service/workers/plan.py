"""How many processes the service has, and what each is given."""

import ctypes
import json
import logging
import math
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from unicap.model.runtime.cores import available_cores
from unicap.service.settings import Settings

_CORES_FOR_A_GPU = 2  # Its engine's two threads.
_WORKERS_FOR_A_GPU = 24  # More would decode faster than one GPU captions.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    workers: list[Settings]
    engines: list[Settings]

    @property
    def is_one_process(self) -> bool:
        return len(self.workers) == len(self.engines) == 1


def usable_gpus() -> list[int]:
    """PyTorch is asked in a child, so that this process stays small."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    code = (
        "import json; from unicap.model.runtime.gpus import gpu_problems; print(json.dumps(gpu_problems()))"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run([sys.executable, "-Pc", code], capture_output=True, env=env, check=False)
    problems = [] if child.returncode else json.loads(child.stdout.splitlines()[-1])
    if usable := [number for number, problem in enumerate(problems) if not problem]:  # Else the engine says.
        for problem in filter(None, problems):
            logger.warning("A GPU is left out. %s", problem)
    return usable


def make_plan(
    settings: Settings, gpus: Callable[[], list[int]] = usable_gpus, system: str = sys.platform
) -> Plan:
    devices = [device.strip() for device in settings.device.split(",")]
    if system != "linux":
        if len(devices) > 1 or (settings.workers or 1) > 1:
            logger.warning("Several workers or devices need Linux. Serving from one process, on one device.")
        return Plan([settings], [settings.model_copy(update={"device": devices[0]})])
    if devices in (["auto"], ["cuda"]):
        devices = [f"cuda:{number}" for number in gpus()] or devices
    cores = settings.threads or available_cores()
    on_gpus = sum(device.startswith("cuda") for device in devices)
    # On a CPU the model takes nearly all of the time, and one process has no trouble feeding it.
    workers = settings.workers or max(
        1, min(cores - _CORES_FOR_A_GPU * on_gpus, _WORKERS_FOR_A_GPU * on_gpus)
    )
    if workers == len(devices) == 1:
        return Plan([settings], [settings])
    share = {
        "threads": math.ceil(cores / workers),
        "max_connections": math.ceil(settings.max_connections / workers),
    }
    threads = min(cores, _CORES_FOR_A_GPU) if on_gpus else max(1, cores // len(devices))
    return Plan(
        [settings.model_copy(update=share)] * workers,
        [settings.model_copy(update={"device": device, "threads": threads}) for device in devices],
    )
