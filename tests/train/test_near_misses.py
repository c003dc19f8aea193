from random import Random
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unicap.train.recipe import MissKind
from unicap.train.scorer.near_misses import near_miss

RICH = "Two women see a man sitting behind a dog in a red hat and a blue coat on a wooden bench."


@pytest.mark.parametrize(
    ("kind", "caption", "expected"),
    [
        ("swapped attributes", "A red hat and a blue coat.", "a blue hat and a red coat"),
        ("swapped attributes", "A black and white cat.", None),
        ("swapped objects", "A man riding an elephant.", "an elephant riding a man"),
        ("swapped objects", "A cat next to a dog.", None),
        ("relation", "A cat in front of a mirror.", "a cat behind a mirror"),
        ("action", "A parked bus.", "a driving bus"),
        ("count", "A bus.", None),
    ],
)
def test_a_near_miss_changes_the_meaning_or_is_not_made(kind, caption, expected):
    assert near_miss(caption, [caption], Random(0), [kind]) == expected


@given(st.sampled_from(get_args(MissKind)), st.integers(0, 999))
def test_every_kind_differs_from_the_truth_and_brings_in_nothing_true(kind, seed):
    wrong = near_miss(RICH, [RICH, "Three cats standing at a green table."], Random(seed), [kind]).split()
    assert wrong != RICH.lower().rstrip(".").split()
    assert {"three", "cat", "standing", "green", "table"}.isdisjoint(wrong)
