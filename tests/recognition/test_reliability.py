import math
import statistics
import zlib
from random import Random

import pytest

from unicap.model.contract.errors import DataError
from unicap.model.writers.reliability import Calibration, heads_signs
from unicap.train.recognition.calibration import (
    VERDICTS,
    Verdict,
    fit_calibration,
    read_verdicts,
    with_new_signs,
    write_verdicts,
)


def test_the_fit_finds_the_chances_that_made_the_verdicts():
    random, verdicts = Random(0), []
    for number in range(3000):
        sign = random.gauss(0, 1)
        name, chance = ("a", 1 / (1 + math.exp(-2 * sign))) if number % 2 else ("b", 0.9)
        verdicts.append(Verdict("", "", random.random() < chance, {name: sign}))
    fitted = fit_calibration(verdicts, Calibration(decoded={"a": 0}, composed={"b": 0}))
    found = [fitted.chance(signs) for signs in ({"a": 1}, {"a": -1}, {"a": 0, "b": 0})]
    assert found == pytest.approx([0.88, 0.12, 0.45], abs=0.04)


def test_what_ships_is_the_fit_to_the_verdicts():
    verdicts, shipped = read_verdicts(VERDICTS), Calibration.shipped()
    fitted = fit_calibration(verdicts, shipped)
    chances = [shipped.chance(one.signs) for one in verdicts]
    assert chances == pytest.approx([fitted.chance(one.signs) for one in verdicts], abs=0.01)


def test_it_tells_true_from_false_for_pictures_that_it_was_not_fitted_to():
    halves = [[], []]
    for one in read_verdicts(VERDICTS):
        halves[zlib.crc32(one.picture.encode()) % 2].append(one)
    fits = [fit_calibration(half, Calibration.shipped()) for half in reversed(halves)]
    chances = [fit.chance(one.signs) for fit, half in zip(fits, halves, strict=True) for one in half]
    truths = [float(one.true) for half in halves for one in half]
    assert statistics.mean(chances) == pytest.approx(statistics.mean(truths), abs=0.02)
    assert statistics.correlation(chances, truths) > 0.25


def test_signs_taken_again_are_those_that_serving_would_give_with_the_new_head(seeing, tmp_path):
    old, new = ({"confidence": 0.4, **heads_signs("A dog.", seeing(dog=dog))} for dog in (0.2, 0.9))
    decoded, composed = (
        Verdict("dog.jpg", "A dog.", True, old),
        Verdict("gone.jpg", "A Ford.", False, old | {"kind_chance": 1}),
    )
    (tmp_path / "dog.jpg").touch()
    renewed = with_new_signs([decoded, composed], [tmp_path / "other", tmp_path], lambda _: seeing(dog=0.9))
    write_verdicts(renewed, tmp_path / "verdicts.csv.gz")
    assert old != new
    assert read_verdicts(tmp_path / "verdicts.csv.gz") == [Verdict("dog.jpg", "A dog.", True, new), composed]
    with pytest.raises(DataError, match=r"dog\.jpg, which is not in .*other"):
        with_new_signs([decoded], [tmp_path / "other"], lambda _: seeing())
