import pytest

from tests.sources.reading import read, read_clean, write
from unicap.model.contract.errors import DataError

COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 1, "caption": "One"}, {"image_id": "1", "caption": "Two"}],
}
KARPATHY = {
    "images": [
        {
            "filepath": f"{split}2014",
            "filename": "a.jpg",
            "split": split,
            "sentences": [{"raw": f"In {split}"}],
        }
        for split in ("train", "restval", "test")
    ]
}


@pytest.mark.parametrize(
    ("file", "image"),
    [
        ("train.json", "train/a.jpg"),
        ("train.json", "a.jpg"),
        ("train.json", "Images/a.jpg"),
        ("annotations/captions_train2014.json", "train2014/a.jpg"),
    ],
)
def test_coco_finds_its_images_in_the_usual_places(tmp_path, file, image):
    write(tmp_path / image, image)
    assert read_clean(write(tmp_path / file, COCO)) == [(image, "One", "Two")]


def test_coco_reports_captions_and_images_that_have_no_partner(photos):
    document = {
        "images": [*COCO["images"], {"id": 2, "file_name": "b.jpg"}],
        "annotations": [*COCO["annotations"], {"image_id": 9, "caption": "Three"}],
    }
    assert read(write(photos / "c.json", document)) == (
        [("a.jpg", "One", "Two")],
        [("c.json:annotations[2]", "no image has the id 9"), ("c.json:images[1]", "the caption is empty")],
    )


def test_karpathy_reads_the_chosen_splits(tmp_path):
    for split in ("train", "restval"):
        write(tmp_path / f"{split}2014/a.jpg", split)
    file = write(tmp_path / "dataset_coco.json", KARPATHY)
    assert read_clean(file, split=["train", "restval"]) == [("train", "In train"), ("restval", "In restval")]


def test_a_list_of_records_reads_as_rows(photos):
    file = write(photos / "l.json", [{"image": "a.jpg", "caption": "One", "image_id": "coco_1"}])
    assert read_clean(file) == [("a.jpg", "One")]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (KARPATHY, r'Choose, as in split = \["train", "restval"\]'),
        ({"images": COCO["images"]}, "lists images but no captions"),
        ({**COCO, "images": [*COCO["images"], {"id": 1, "file_name": "b.jpg"}]}, "the same id"),
        ({"a.jpg": "One"}, "not laid out as expected"),
        ('{\n"images": [,', r"d\.json:2 is not valid JSON"),
    ],
)
def test_a_document_that_cannot_be_understood_says_why(photos, document, message):
    with pytest.raises(DataError, match=message):
        read(write(photos / "d.json", document))
