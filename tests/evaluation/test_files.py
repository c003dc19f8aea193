import json

import pytest

from tests.evaluation.benchmark import COLOURS, coco, write_captions, write_json
from unicap.model.contract.errors import DataError
from unicap.train.evaluation.references import BenchmarkImage, read_references


def test_nocaps_is_reported_by_domain(score, tmp_path):
    document = coco()
    for image, domain in zip(document["images"], ("out-domain", "in-domain", "near-domain"), strict=True):
        image["domain"] = domain
    scores = score(
        *("--references", write_json(tmp_path / "nocaps.json", document), "--metrics", "bleu,cider"),
        *("--captions", write_captions(tmp_path / "c.json", "nothing alike", *list(COLOURS.values())[1:])),
    )
    domains = scores["domains"]
    assert list(domains) == ["in-domain", "near-domain", "out-domain"]
    assert [one["cider"] for one in domains.values()] == pytest.approx([1000, 1000, 0])
    assert [one["bleu1"] for one in domains.values()] == pytest.approx([100, 100, 0])
    assert scores["cider"] == pytest.approx(2000 / 3)


def test_vizwiz_loses_its_rejected_and_precanned_captions(run, perfect, tmp_path):
    document = coco()
    document["annotations"][2]["is_precanned"] = True
    document["annotations"].append({"image_id": 0, "caption": "spam", "is_rejected": True})
    path = write_json(tmp_path / "vizwiz.json", document)
    assert [len(item.references) for item in read_references(path)] == [1, 1, 0]
    result = run("--references", path, "--captions", perfect, "--metrics", "cider", "--json")
    assert json.loads(result.stdout) == pytest.approx({"images": 2, "cider": 1000, "skipped": 0})
    assert "not scored: 1" in result.stderr


def test_textcaps_has_one_item_for_an_images_rows(tmp_path):
    texts = ["A can of Coke.", "A red can."]
    rows = [{"image_id": "0a1b", "caption_str": text, "reference_strs": texts} for text in texts]
    path = write_json(tmp_path / "textcaps.json", {"dataset_name": "textcaps", "data": rows})
    assert read_references(path) == [BenchmarkImage("0a1b", "0a1b.jpg", tuple(texts))]


def test_karpathy_gives_one_split(tmp_path):
    images = [
        {
            "cocoid": at,
            "filepath": "val2014",
            "filename": "a.jpg",
            "split": split,
            "sentences": [{"raw": split}],
        }
        for at, split in enumerate(["test", "val"])
    ]
    path = write_json(tmp_path / "dataset_coco.json", {"images": images})
    assert read_references(path) == [BenchmarkImage(0, "val2014/a.jpg", ("test",))]
    assert read_references(path, "val")[0].id == 1
    with pytest.raises(DataError, match="one of: test, val"):
        read_references(path, "dev")


def test_a_set_without_references_gets_the_metrics_that_need_none(score, perfect, tmp_path):
    path = write_json(tmp_path / "test_info.json", {"images": coco()["images"]})
    scores = score("--references", path, "--captions", perfect)
    assert scores["vocabulary"] == 15
    assert "no reference captions" in scores["left_out"]["cider"]


def test_results_may_cover_a_part_and_spell_ids_otherwise(run, references, tmp_path):
    entries = [{"image_id": "0", "caption": COLOURS["red"]}, {"image_id": 1.0, "caption": COLOURS["lime"]}]
    captions = tmp_path / "c.json"
    captions.write_text(json.dumps(entries), encoding="utf-8-sig")
    result = run("--references", references, "--captions", captions, "--metrics", "cider", "--json")
    assert json.loads(result.stdout)["cider"] == pytest.approx(1000)
    assert "covers 2 of the 3 images" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("{}", "lists no images"),
        ('[{"image_id": 1, "caption": "a"}]', "may be a results file"),
        ('{"annotations": [{"image_id": 1, "bbox": []}]}', "has no 'caption'"),
        ('{"1": "a dog"}', "wrong type"),
        ('{"1": [null]}', "wrong type"),
    ],
)
def test_bad_references_are_refused(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(DataError, match=message):
        read_references(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "not a COCO results file"),
        (coco(), "not a COCO results file"),
        ([{"image_id": 0, "caption": None}], "entry 0 needs"),
        ([{"image_id": 0, "caption": "a"}] * 2, "more than one caption for image 0"),
        ([{"image_id": 9, "caption": "a"}], "not in the references, such as 9"),
    ],
)
def test_bad_results_are_refused(run, references, tmp_path, entries, message):
    with pytest.raises(DataError, match=message):
        run("--references", references, "--captions", write_json(tmp_path / "c.json", entries))


@pytest.mark.parametrize(
    ("name", "message"),
    [("val.json", "would replace"), ("val", "is a folder"), ("val.json/a", "Cannot write")],
)
def test_bad_outputs_are_refused(run, references, perfect, tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        run("--references", references, "--captions", perfect, "--html", tmp_path / name)


def test_the_encoding_flag_applies_to_references_and_results(score, tmp_path):
    (tmp_path / "r.json").write_text('{"1": ["Mały pies"]}', "cp1250")
    (tmp_path / "c.json").write_text('[{"image_id": 1, "caption": "Ma\\u0142y pies"}]')
    flags = ("--references", tmp_path / "r.json", "--captions", tmp_path / "c.json", "--metrics", "rouge")
    assert score(*flags, "--encoding", "cp1250")["rouge_l"] == pytest.approx(100)
    with pytest.raises(DataError, match="--encoding"):
        score(*flags)
