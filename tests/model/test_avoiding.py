import pytest

from unicap.model.text.avoiding import in_broader_terms, is_avoided, keeps

TERMS = {"zebra": "animal", "dog": "animal", "bus": "vehicle", "pizza": "food"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Two zebras in a field.", "Two animals in a field."),
        ("A zebra grazing.", "An animal grazing."),
        ("Buses parked near a bus station.", "Vehicles parked near a bus station."),
        ("A man eating a large cheese pizza.", "A man eating food."),
        ("A hot dog on a plate.", "A hot dog on a plate."),
        ("A zebra and a dog.", "An animal and a dog."),
    ],
)
def test_a_subject_gives_way_to_its_broader_term_where_that_reads_well(text, expected):
    assert in_broader_terms(text, TERMS) == expected


def test_a_plural_rules_out_its_singular():
    assert is_avoided("Two cup of coffee.", ("cups",))


def test_a_broader_term_may_not_take_the_callers_words():
    text = in_broader_terms("A New York pizza on a table.", TERMS)
    assert keeps(text, None, ["table"])
    assert not keeps(text, None, ["New York"])
    assert not keeps(in_broader_terms("A large pizza.", TERMS), "A large", [])


@pytest.mark.parametrize("avoided", ["surfboard", "surf board", "Surf-Board"])
@pytest.mark.parametrize("written", ["surfboard", "surf board", "surfboards", "surf boards"])
def test_a_compound_is_avoided_as_one_word_and_as_two(avoided, written):
    assert is_avoided(f"A man with the {written}.", (avoided,))
    assert not is_avoided("A man in the surf.", (avoided,))
