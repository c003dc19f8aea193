import base64

import pytest

from tests.servers import toy_engine, toy_server
from tests.service.test_grpc import Client
from tests.toys import CPU, ToyEncoder, WholePipeline, picture, toy_bundle, toy_pipeline, toy_regions
from unicap.model.bundle.folder import REGIONS, save_bundle
from unicap.model.contract.errors import BundleError
from unicap.model.runtime.hardware import Hardware
from unicap.service.rpc import unicap_pb2 as pb
from unicap.service.settings import Settings

IMAGE = picture()
BOXES = [[0, 0, 0.5, 0.5], [0.25, 0.5, 1, 1], [0.5, 0, 0.75, 0.25]]


def post(running, boxes, **options):
    regions = [box if isinstance(box, str) else ",".join(map(str, box)) for box in boxes]
    return running.http.post("/caption", content=IMAGE, params={"region": regions, "max_tokens": 9} | options)


def test_regions_mean_the_same_in_a_query_in_json_and_over_grpc(running):
    reply = post(running, BOXES).json()
    assert reply["regions"] == BOXES
    body = {"image": base64.b64encode(IMAGE).decode(), "region": BOXES, "max_tokens": 9}
    assert running.http.post("/caption", json=body).json() == reply
    boxes = [pb.Box(x0=x0, y0=y0, x1=x1, y1=y1) for x0, y0, x1, y1 in BOXES]
    answer = Client(running).caption(pb.CaptionRequest(image=IMAGE, region=boxes, max_tokens=9))
    assert (answer.caption, list(answer.regions)) == (reply["caption"], boxes)
    assert running.http.post("/caption", json=body | {"region": BOXES[0]}).json()["regions"] == BOXES[:1]
    assert "regions" not in post(running, []).json()


def test_the_order_given_matters_only_when_it_is_kept(running):
    assert post(running, BOXES).json()["confidence"] != post(running, BOXES[::-1]).json()["confidence"]
    reply = post(running, BOXES, ordered=False).json()
    assert post(running, BOXES[::-1], ordered=False).json() == reply
    assert post(running, reply["regions"]).json() == reply


def test_regions_get_a_wide_beam_unless_one_is_chosen(running):
    usual, wide, narrow = (
        post(running, BOXES, **one).json() for one in ({}, {"beam_size": 8}, {"beam_size": 1})
    )
    assert usual == wide != narrow


@pytest.mark.parametrize(
    ("boxes", "options", "cause"),
    [
        (["0,0,1"], {}, "four numbers"),
        ([""], {}, "four numbers"),
        (["0,0,1,x"], {}, "number"),
        (["0,0,nan,1"], {}, "number"),
        (["10,20,200,300"], {}, "fractions"),
        (["-0.1,0,1,1"], {}, "fractions"),
        (["0.6,0,0.4,1"], {}, "above x0"),
        (["0.5,0.5,0.5,0.5"], {}, "above x0"),
        (["0,0,1,1"] * 9, {}, "at most 8"),
        (["0,0,1,1"] * 5, {}, "4 regions"),
        (["0,0,1,1"], {"style": "other"}, "no style"),
    ],
)
def test_bad_boxes_get_a_422_that_names_the_cause(running, boxes, options, cause):
    response = post(running, boxes, **options)
    assert (response.status_code, response.json()["code"]) == (422, "bad_parameter")
    assert cause in response.json()["detail"]


def test_a_server_on_another_encoder_says_how_to_get_regions():
    with toy_server() as running:
        assert "--regions-model" in post(running, BOXES).json()["detail"]


def test_a_bundle_of_the_wrong_kind_is_refused(tmp_path):
    save_bundle(toy_bundle(), tmp_path / "plain")
    for folder, cause in ((tmp_path / "plain", "not trained on regions"), (REGIONS, "another encoder")):
        with pytest.raises(BundleError, match=cause):
            toy_engine(toy_pipeline(), settings=Settings(regions_model=folder))
    with pytest.raises(BundleError, match="--regions-model"):
        WholePipeline(toy_regions(), ToyEncoder(), Hardware(CPU))
