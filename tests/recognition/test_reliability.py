import math
import statistics
from random import Random

import pytest

from model.recognition.recognizer import RECOGNITION
from model.recognition.reliability import Calibration, Signs
from train.recognition.calibration import VERDICTS, Verdict, fit_calibration, read_verdicts


def test_the_fit_finds_the_chances_that_made_the_verdicts():
    random, verdicts = Random(0), []
    for number in range(3000):
        sign = random.gauss(0, 1)
        signs = Signs((sign,), ()) if number % 2 else Signs((), (sign,))
        chance = 1 / (1 + math.exp(-2 * sign)) if number % 2 else 0.9
        verdicts.append(Verdict(picture="", caption="", true=random.random() < chance, signs=signs))
    reliability = fit_calibration(verdicts).reliability
    found = [reliability(signs) for signs in (Signs((1,)), Signs((-1,)), Signs((0,), (0,)))]
    assert found == pytest.approx([0.88, 0.12, 0.45], abs=0.04)


def test_what_ships_is_the_fit_to_the_verdicts_and_tells_true_from_false():
    verdicts = read_verdicts(VERDICTS)
    shipped = Calibration.model_validate_json((RECOGNITION / "reliability.json").read_bytes())
    chances, fitted = [shipped.reliability(one.signs) for one in verdicts], fit_calibration(verdicts)
    assert chances == pytest.approx([fitted.reliability(one.signs) for one in verdicts], abs=0.01)
    assert statistics.mean(chances) == pytest.approx(statistics.mean(one.true for one in verdicts), abs=0.02)
    assert statistics.correlation(chances, [float(one.true) for one in verdicts]) > 0.25
