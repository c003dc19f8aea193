"""`--scorer large`. Its encoder takes 3.5 GB, so here one that finds every caption alike stands in."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import unicap
from tests.servers import toy_server
from tests.toys import picture
from unicap.model.contract.draft import Draft
from unicap.model.encoders.features import ImageFeatures
from unicap.model.encoders.spec import LARGE_SPEC
from unicap.model.writers.second_look import revised
from unicap.service.core import parts


class Towers:
    def __init__(self):
        self.cosine, self.shapes = 0.1, []

    def encode(self, given):
        if not isinstance(given, np.ndarray):
            return np.array([[self.cosine, 0]] * len(given), np.float32)
        self.shapes.append(given.shape)
        return ImageFeatures(torch.zeros(1, 0, 2), torch.tensor([[1.0, 0]]))


@pytest.fixture
def towers(monkeypatch):
    both = Towers()
    monkeypatch.setattr(parts, "local_text_encoder", lambda *_: both)
    real = parts.local_encoder
    monkeypatch.setattr(
        parts, "local_encoder", lambda spec, *rest: both if spec == LARGE_SPEC else real(spec, *rest)
    )
    return both


@pytest.mark.parametrize("name", ["large", LARGE_SPEC.name])
def test_scores_are_the_large_encoders_and_vectors_stay_the_bundles(towers, name):
    with toy_server(scorer=name) as running:
        reply = running.http.post("/score", files={"image": picture()}, data={"caption": "A dog."}).json()
        assert (reply["encoder"], reply["scores"][0]["score"]) == (LARGE_SPEC.name, 0.7)
        assert running.http.post("/embed", content=picture()).json()["encoder"] == "toy"
        assert running.http.post(
            "/score", files={"image": b"no"}, data={"caption": "A dog."}
        ).status_code in (400, 415)
    assert towers.shapes == [(1, 378, 378, 3)]


def test_it_decides_a_photos_review_and_leaves_its_caption_and_graphics_alone(towers, shared_data):
    photo, replies = next((shared_data / "coco" / "val").iterdir()), []
    with unicap.Captioner(scorer="large") as captioner:
        for towers.cosine in (-0.1, 0.4):
            replies.append(captioner.caption(photo))
        captioner.caption(shared_data / "everyday" / "182.webp")
    doubted, believed = replies
    assert (doubted.caption, doubted.review, believed.review) == (believed.caption, True, False)
    assert doubted.reliability < believed.reliability
    assert len(towers.shapes) == 2


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 2))
def test_a_better_score_never_lowers_a_chance(true, telling, score):
    worse, better = (
        revised(Draft("A dog.", reliability=true, usable=true * telling), one) for one in (score, score + 0.1)
    )
    assert 0 <= worse.usable <= better.usable <= better.reliability <= 1
    assert worse.reliability <= better.reliability
