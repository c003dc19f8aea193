import pytest

from tests.evaluation.benchmark import write_captions, write_json
from unicap.model.contract.errors import DataError, OptionError
from unicap.train.evaluation.metrics.objects import ObjectLabels, ObjectNames
from unicap.train.evaluation.references import read_references
from unicap.train.sources.decoding import read_json

SYNONYMS = """person, man, woman, baby, passenger
dog, puppy
hot dog
bus
train
chair, seat
toilet
knife
giraffe
oven ,  stove top oven

"""


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Two Women's puppies eat hot dogs.", ["person", "dog", "hot dog"]),
        ("Buses, knives and giraffes", ["bus", "knife", "giraffe"]),
        ("A baby giraffe by a passenger train", ["giraffe", "train"]),
        ("A baby and a man on train tracks", ["person", "person"]),
        ("A toilet with its seat up", ["toilet"]),
        ("A seat by a stove top oven", ["chair", "oven"]),
        ("A dogged busker", []),
        ("", []),
    ],
)
def test_objects_are_found_by_any_name_and_number(caption, expected):
    assert ObjectNames(SYNONYMS.splitlines()).mentions(caption) == expected


def test_labels_are_found_by_id_or_file_name_in_any_part(tmp_path):
    labels = ObjectLabels(write_json(tmp_path / "o.json", {"val": {"42": ["dog"]}, "more": {"7.jpg": []}}))
    assert labels.of("x.jpg", "42") == labels.of("val2014/COCO_val2014_000000000042.jpg") == ["dog"]
    assert (labels.of("photos/7.jpg"), labels.of("00042.jpg")) == ([], None)


@pytest.fixture
def flags(references, tmp_path):
    (tmp_path / "synonyms.txt").write_text(SYNONYMS)
    captions = write_captions(tmp_path / "c.json", "A man on a bus", "A dog and a puppy on a chair", "Water")
    return "--references", references, "--captions", captions, "--metrics", "objects"


def test_chair_and_the_share_of_true_objects(score, flags, tmp_path):
    # The first picture's bus is known from its reference alone.
    objects = write_json(tmp_path / "o.json", {"0": ["person"], "1": ["chair"], "blue.png": ["dog"]})
    expected = {"chair_s": 100 / 3, "chair_i": 40, "objects_named": 75, "images": 3, "skipped": 0}
    assert score(*flags, "--objects", objects) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("document", "more", "message"),
    [
        ({"0": ["dog"]}, (), r"does not list the image 1 \(lime.png\)"),
        ({"0": "dog"}, (), "should list each image's objects"),
        ([], (), "should list each image's objects"),
        ({"0": []}, ("--synonyms", "none.txt"), "Set --synonyms"),
    ],
)
def test_bad_object_files_are_refused(run, flags, tmp_path, document, more, message):
    with pytest.raises(DataError, match=message):
        run(*flags, "--objects", write_json(tmp_path / "o.json", document), *more)
    with pytest.raises(OptionError, match="need --objects"):
        run(*flags)


def test_public_runs_invent_as_many_objects_as_the_docs_say(score, shared_data, tmp_path):
    references = shared_data / "coco" / "test.json"
    ours = {item.key for item in read_references(references)}
    for name, expected in (("vinvl_base", 4.6), ("blip2", 3.2)):
        entries = [
            one
            for one in read_json(shared_data / "scores" / f"{name}.json.gz")
            if str(one["image_id"]) in ours
        ]
        flags = ("--captions", write_json(tmp_path / "c.json", entries), "--metrics", "objects")
        scores = score(
            "--references", references, *flags, "--objects", references.with_name("objects.json.gz")
        )
        assert scores["chair_s"] == pytest.approx(expected, abs=0.05)
