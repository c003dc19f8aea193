import numpy as np
from safetensors.numpy import load_file

from tests.graphics.lines import at
from unicap.model.contract.facts import View
from unicap.model.perception.forms import GRAPHICS, read_forms
from unicap.model.perception.topics import Topics, read_topics

VECTORS, LISTS = load_file(GRAPHICS / "topics.safetensors"), read_topics()


def found(group, looks_like, *texts):
    """For a screenshot whose vector is that of one of the group's texts."""
    vector = VECTORS[group][[*LISTS[group].entries, *LISTS[group].nothing].index(looks_like)].astype(
        np.float32
    )
    lines, view = [at(text, 0.5, 0.5) for text in texts], View("screenshot", 1, "a screenshot")
    topic = (
        Topics.shipped()
        .graphic(view, vector / np.linalg.norm(vector), lines, np.zeros((224, 224, 3), np.uint8))
        .topic(group)
    )
    return topic and topic.words


def test_the_stored_weights_fit_their_lists():
    assert {group: len(VECTORS[group]) for group in LISTS} == {
        group: len(one.texts) for group, one in LISTS.items()
    }
    assert load_file(GRAPHICS / "forms.safetensors")["weights"].shape[1] == len(read_forms())


def test_a_program_needs_both_its_look_and_its_words():
    assert found("program", "GitHub", "Pull requests 7") == "GitHub"
    assert found("program", "GitHub", "Forklifts") is None
    assert found("program", "a dialog box", "Sign in with GitHub") is None


def test_a_script_is_named_only_if_it_is_much_of_the_text():
    assert found("language", "English", "ローカルリポジトリ") == "Japanese"
    assert found("language", "English", "接收用户请求并创建连接") == "Chinese"
    assert (
        found("language", "English", "キョウ", "A long list of the songs that were played this week") is None
    )
