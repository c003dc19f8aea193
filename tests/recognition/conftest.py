import numpy as np
import pytest

from model.recognition.recognizer import RECOGNITION, read_things
from model.recognition.things import Seen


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
