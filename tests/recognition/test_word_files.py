import pytest

from unicap.model.contract.errors import DataError
from unicap.model.contract.proper_name import ProperName
from unicap.train.keywords.new_words import read_entries

TORSO = ProperName("Turning Torso", "the", "tower", "landmark")


@pytest.mark.parametrize("name", ["words.csv", "words.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "name,article,kind\nTurning Torso,the,tower\nquokka,,\n",
        "Turning Torso;the;tower\r\nquokka;;\r\n;;\r\n",
        '"Turning Torso", "The", "Tower"\nquokka\n',
        "sep=;\nOur names\nKind;Name;Article;Note\ntower;Turning Torso;the;tall, white\n;quokka\n",
    ],
)
def test_a_spreadsheets_rows_are_names(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_entries(tmp_path / name) == [TORSO, "quokka"]


def test_a_quoted_name_keeps_its_comma_and_a_lone_header_is_no_keyword(tmp_path):
    (path := tmp_path / "words.csv").write_text('Name\n"Smith, Jones; Co",,firm\n')
    assert read_entries(path) == [ProperName("Smith, Jones; Co", "", "firm", "product")]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.csv", "Turning Torso,tower"),
        ("a.csv", '"Turning\nTorso",the,tower'),
        ("a.csv", "Turning Torso,tower,the"),
        ("a.txt", "Turning Torso;tower"),
    ],
)
def test_a_row_that_is_no_name_is_refused_and_not_taken_for_a_keyword(tmp_path, name, line):
    (tmp_path / name).write_text(f"quokka\n{line}\n")
    with pytest.raises(DataError, match="line 2"):
        read_entries(tmp_path / name)


@pytest.mark.parametrize("name", ["names_comma.csv", "names_semicolon.csv"])
def test_the_collected_cases(shared_data, name):
    assert read_entries(shared_data / "cases/words" / name) == [TORSO]
