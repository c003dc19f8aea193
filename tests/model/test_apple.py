import torch

from tests.toys import toy_pipeline, toy_pixels
from unicap.model.contract.options import Options


def test_captions_are_the_same_where_mps_exists(monkeypatch):
    def captions():
        options = [Options(), Options(detailed=True), Options(temperature=1, seed=0)]
        return toy_pipeline().caption(toy_pixels(3), options)[0]

    expected = captions()
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert captions() == expected
