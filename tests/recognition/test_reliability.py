import math
import statistics
from random import Random

import numpy as np
import pytest

from model.errors import DataError
from model.recognition.questions import View
from model.recognition.recognizer import RECOGNITION, Findings
from model.recognition.reliability import Calibration, Signs, decoded_signs
from train.recognition.calibration import VERDICTS, Verdict, fit_calibration, read_verdicts
from train.recognition.signs import with_new_signs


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


def test_signs_taken_again_are_those_that_serving_would_give_with_the_new_head(seeing, tmp_path):
    old, new = (Findings(View("photo", 1, ""), np.zeros(0), (), None, seeing(dog=dog)) for dog in (0.2, 0.9))
    signs = Signs(decoded_signs("A dog.", 0.4, old, 0.7))
    decoded = Verdict(picture="dog.jpg", caption="A dog.", true=True, signs=signs)
    composed = Verdict(picture="gone.jpg", caption="A Ford.", true=True, signs=Signs(signs.decoded, (1, 0)))
    (tmp_path / "dog.jpg").touch()
    renewed, kept = with_new_signs([decoded, composed], [tmp_path / "other", tmp_path], lambda _: new)
    assert renewed.signs.decoded == pytest.approx(decoded_signs("A dog.", 0.4, new, 0.7), abs=0.001)
    assert (renewed.signs != signs, kept) == (True, composed)
    with pytest.raises(DataError, match=r"dog\.jpg, which is not in .*other"):
        with_new_signs([decoded], [tmp_path / "other"], lambda _: new)
