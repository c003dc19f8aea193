"""METEOR and SPICE, the two metrics that pycocoevalcap ships as Java programs."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pycocoevalcap.spice
from pycocoevalcap.meteor.meteor import Meteor

from unicap.train.evaluation.metrics import MetricUnavailableError

SPICE_MODELS = ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar")
# METEOR's line protocol loses an empty last field. This stands in for it, and matches nothing.
_NOTHING = "\u2205"


def check_java() -> None:
    if shutil.which("java") is None:
        raise MetricUnavailableError("there is no `java` on PATH. Install a Java runtime.")


def check_spice() -> None:
    check_java()
    if not all((_spice_folder() / "lib" / name).is_file() for name in SPICE_MODELS):
        raise MetricUnavailableError(
            "its Stanford CoreNLP models are not installed. "
            "Fetch them with `python -m pycocoevalcap.spice.get_stanford_models`."
        )


def meteor(
    candidates: Sequence[str], references: Sequence[Sequence[str]], groups: Sequence[Sequence[int]]
) -> list[float]:
    """A score for each group of images. METEOR pools its counts, so it is no mean of the images' scores."""
    scorer = Meteor()
    try:
        return [
            scorer.compute_score(
                {at: references[at] for at in group}, {at: [candidates[at] or _NOTHING] for at in group}
            )[0]
            for group in groups
        ]
    except (OSError, ValueError) as error:
        scorer.meteor_p.kill()
        raise _failed(scorer.meteor_p.stderr.read(), "It needs 2 GB of memory.") from error
    finally:
        # A failed call keeps the lock, which the wrapper's destructor would wait on for ever.
        if scorer.lock.locked():
            scorer.lock.release()
        with suppress(BrokenPipeError), scorer.meteor_p as process:
            process.kill()


def spice(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
    """A score for each image. pycocoevalcap's wrapper would download, print, and write in site-packages."""
    entries = [
        {"image_id": at, "test": candidate, "refs": theirs}
        for at, (candidate, theirs) in enumerate(zip(candidates, references, strict=True))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        given, scored = Path(scratch, "in.json"), Path(scratch, "out.json")
        given.write_text(json.dumps(entries))
        jar = _spice_folder() / "spice-1.0.jar"
        command = ["java", "-Xmx8G", "-jar", str(jar), str(given), "-out", str(scored), "-subset", "-silent"]
        run = subprocess.run(command, capture_output=True, check=False)
        if run.returncode or not scored.is_file():
            raise _failed(run.stderr, "It was written for Java 8 and takes up to 8 GB of memory.")
        scores = {int(one["image_id"]): one["scores"]["All"]["f"] for one in json.loads(scored.read_bytes())}
    return [float(scores[at] or 0) for at in range(len(entries))]


def _spice_folder() -> Path:
    return Path(pycocoevalcap.spice.__file__).parent


def _failed(stderr: bytes, advice: str) -> MetricUnavailableError:
    lines = [line.strip() for line in stderr.decode(errors="replace").splitlines() if line.strip()]
    cause = next((line for line in lines if "Exception" in line or "Error" in line), " ".join(lines[-1:]))
    return MetricUnavailableError(f"Java stopped ({cause or 'with no message'}). {advice}")
