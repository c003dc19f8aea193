import numpy as np
import pytest

from unicap.model.contract.options import Options
from unicap.model.contract.reply import Alternative
from unicap.model.contract.things import Seen
from unicap.model.perception.stored import RECOGNITION, read_things
from unicap.model.writers.choice import write
from unicap.model.writers.judge import Judge
from unicap.model.writers.voice import Voice


@pytest.fixture(scope="session")
def seeing():
    """Makes the head's findings from chances by name. All else is unlikely."""
    things = read_things(RECOGNITION)

    def seen(**chances):
        row = np.full(len(things.objects) + len(things.words), 0.001, np.float32)
        for key, chance in chances.items():
            name = key.replace("_", " ")
            rows = [rows[name] for rows in (things.object_rows, things.word_rows) if name in rows]
            assert rows, name
            row[rows] = chance
        return Seen(things, row, np.zeros((49, len(things.objects)), np.float32))

    return seen


@pytest.fixture(scope="session")
def drafts():
    """The drafts for a picture of which `facts` are known, and whose decoder wrote `beams`."""
    judge, voice = Judge.shipped(), Voice(("plain",), ("plain",), {})

    def written(facts, *beams, **options):
        beams = [Alternative(text, 0.4 if at else 0.45) for at, text in enumerate(beams)]
        return list(write(facts, beams, Options(**options), voice, judge))

    return written
