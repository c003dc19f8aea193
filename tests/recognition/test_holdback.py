import pytest
import torch

from tests.toys import CPU
from unicap.model.bundle.folder import STARTER, load_bundle
from unicap.model.encoders.features import ImageFeatures
from unicap.model.perception.recognizer import Recognizer


@pytest.fixture(scope="module")
def bundle():
    return load_bundle(STARTER)


@pytest.mark.parametrize(("name", "parent"), [("toucan", "bird"), ("beagle", "dog"), ("okapi", "animal")])
def test_a_rare_name_holds_back_its_parent_in_the_plain_style_alone(bundle, name, parent):
    recognizer, spec = Recognizer(bundle, CPU), bundle.manifest.clip
    vector = torch.from_numpy(bundle.dictionary.vectors[[bundle.dictionary.words.index(name)]])
    evidence = recognizer.look(ImageFeatures(torch.zeros(1, 49, spec.grid_width), vector)) * 3
    named, unnamed, other_style = recognizer.holdback(evidence, [name, "", name], [True, True, False])
    assert (named - unnamed)[bundle.tokenizer.whole_word(parent)] > 1
    assert not other_style.any()
