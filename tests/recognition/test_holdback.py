import pytest
import torch

from model.api.reply import Keyword
from model.bundle import STARTER, load_bundle
from model.features import ImageFeatures
from model.keywords import Name
from model.recognition.recognizer import Recognizer
from tests.toys import CPU


@pytest.fixture(scope="module")
def bundle():
    return load_bundle(STARTER)


@pytest.mark.parametrize(("name", "parent"), [("toucan", "bird"), ("beagle", "dog"), ("okapi", "animal")])
def test_a_rare_name_holds_back_its_parent_in_the_plain_style_alone(bundle, name, parent):
    recognizer, spec = Recognizer(bundle, CPU), bundle.manifest.clip
    vector = torch.from_numpy(bundle.dictionary.vectors[[bundle.dictionary.words.index(name)]])
    findings = recognizer.look(ImageFeatures(torch.zeros(1, 49, spec.grid_width), vector)) * 3
    keywords = [[Name(name, 0.1)], [Keyword(name, 0.1)], [Name(name, 0.1)]]
    named, unnamed, other_style = recognizer.holdback(findings, keywords, [True, True, False])
    assert (named - unnamed)[bundle.tokenizer.whole_word(parent)] > 1
    assert not other_style.any()
