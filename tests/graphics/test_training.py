import random
import shutil

import numpy as np
import pytest

from tests.graphics.lines import NODES, at
from unicap.model.contract.errors import DataError
from unicap.model.contract.facts import View
from unicap.model.perception.forms import Forms, read_forms
from unicap.model.perception.kinds import Questions
from unicap.model.perception.stored import RECOGNITION, read_prompts
from unicap.model.perception.text.layout import Layout
from unicap.model.perception.topics import Topics, read_topics
from unicap.model.writers.graphics.worth import fitted_worth
from unicap.model.writers.thresholds import USABLE
from unicap.train.graphics import layout
from unicap.train.graphics.drawn import screens
from unicap.train.graphics.drawn.browser import drawn_examples
from unicap.train.graphics.drawn.misreading import misread
from unicap.train.graphics.drawn.words import Words
from unicap.train.graphics.forms import train_forms
from unicap.train.graphics.labels import Label, Labelled, read_labels
from unicap.train.graphics.seeing import find_pictures
from unicap.train.graphics.topics import train_topics
from unicap.train.graphics.worth import fit_worth, out_of_fold, read_verdicts


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_roles_and_joins_are_learnt_from_slides_that_a_browser_draws(monkeypatch):
    monkeypatch.setattr(layout, "_STEPS", 150)
    words = Words(0, ["Most of the people who were asked said that they read the news every day"])
    examples = [one for one in drawn_examples([screens.slide(words) for _ in range(50)], []) if one.lines[1:]]
    rows = layout.rows_of([misread(one, random.Random(at)) for at, one in enumerate(examples[6:])])
    trained = Layout(layout.train_layout(rows, rows))
    for example in examples[:6]:
        first = trained.blocks([one.line for one in example.lines], example.setting)[0]
        title = " ".join(one.line.text for one in example.lines if one.roles == ("title",))
        assert (first.role, first.text) == ("title", title)


def test_forms_are_learnt_where_the_prompts_say_nothing():
    chance, prompts = np.random.default_rng(0), read_prompts(RECOGNITION / "questions.toml")
    questions, cosines = Questions(prompts), np.zeros(len(prompts), np.float32)
    looks = dict(zip(["", "a pie chart", "a meme"], np.eye(8, dtype=np.float32), strict=False))
    pictures = [
        Labelled(Label(repo="", path="", forms=[form]), look, cosines, ()) for form, look in looks.items()
    ]
    forms = Forms(
        train_forms(pictures * 30, questions, lambda texts: chance.random((len(texts), 8), np.float32))
    )
    assert [forms.view(look, questions.kinds(cosines, False), ()).form for look in looks.values()] == list(
        looks
    )


def test_a_topic_is_learnt_where_its_text_says_nothing_and_other_pictures_get_none():
    chance, looks = np.random.default_rng(0), np.eye(8, dtype=np.float32)
    topics = [["caching"], ["a blockchain"], []]
    pictures = [
        Labelled(Label(repo="", path="", forms=["a diagram"], topics=own), look, None, ())
        for own, look in zip(topics, looks, strict=False)
    ]
    trained = Topics(
        train_topics(pictures * 30, lambda texts: chance.random((len(texts), 8), np.float32) / 100)
    )
    found = [
        trained.graphic(View("diagram", 1, "a diagram"), one.vector, (), None).topics for one in pictures
    ]
    assert [[one.words for one in some] for some in found] == topics


def test_a_label_finds_its_lines_by_their_middles():
    label = Label(repo="", path="", forms=["a diagram"], blocks={"node": [[500, 450], [10, 10]]})
    example = Labelled(label, None, None, (*NODES, at("7", 0.1, 0.9))).example()
    assert [(one.line.text, one.roles) for one in example.lines if one.block is not None] == [
        ("Gateway", ("node",))
    ]
    assert (example.setting, len(example.lines)) == ("diagram", 5)


def test_the_labels_name_known_forms_and_a_missing_picture_is_named(tmp_path):
    labels = read_labels()
    assert {form for one in labels for form in one.forms} <= {form for _, form, _ in read_forms()}
    listed = {entry for one in read_topics().values() for entry in one.entries}
    assert {topic for one in labels for topic in one.topics or ()} <= listed
    with pytest.raises(DataError, match=r"no index\.jsonl"):
        find_pictures(labels, [tmp_path])
    (tmp_path / "index.jsonl").touch()
    with pytest.raises(DataError, match=labels[0].repo):
        find_pictures(labels, [tmp_path])


def test_the_shipped_worth_is_the_verdicts_and_holds_on_other_repositories():
    verdicts = read_verdicts()
    assert fitted_worth().true == pytest.approx(fit_worth(verdicts).true, abs=0.002)
    passed = [
        one.grade
        for one, (_, usable) in zip(verdicts, out_of_fold(verdicts), strict=True)
        if usable >= USABLE
    ]
    assert passed.count("P") >= 2 / 3 * len(passed) > 100
