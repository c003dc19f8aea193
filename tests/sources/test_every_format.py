import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.sources.reading import json_lines, write
from tests.sources.test_documents import COCO, KARPATHY
from tests.sources.test_shards import shard
from tests.sources.test_tables import CLEAN
from unicap.model.contract.errors import DataError
from unicap.train.sources import Sample, Source, read_source

FILES = {
    "t.csv": CLEAN.encode(),
    "t.txt": b"a.jpg#0\tOne\nb.jpg#0\tTwo\n",
    "t.jsonl": json_lines({"image": "a.jpg", "text": "One"}, {"image": "b.jpg", "text": ["Two"]}).encode(),
    "coco.json": json.dumps(COCO).encode(),
    "karpathy.json": json.dumps({"images": KARPATHY["images"][:1]}).encode(),
    "t.tar": shard([0])[:3584],
}


@pytest.mark.parametrize("name", FILES)
@given(position=st.floats(0, 1), removed=st.integers(0, 8), added=st.binary(max_size=4))
@example(position=0.0, removed=0, added=b"")
def test_damage_gives_sound_samples_or_a_message(tmp_path_factory, name, position, removed, added):
    folder = tmp_path_factory.getbasetemp() / "damage"
    for image in ("a.jpg", "b.jpg", "train2014/a.jpg"):
        write(folder / image, image)
    start = int(position * len(FILES[name]))
    file = write(folder / name, FILES[name][:start] + added + FILES[name][start + removed :])
    samples = []
    with suppress(DataError):
        samples = [item for item in read_source(Source(path=file)) if isinstance(item, Sample)]
    assert samples or removed or added
    for sample in samples:
        assert sample.captions
        assert all(caption.strip().encode() for caption in sample.captions)
        assert sample.image is None or sample.read_image()


@pytest.mark.parametrize("name", ["t.csv", "t.tar"])
def test_memory_does_not_grow_with_the_data_set(photos, name):
    def peak(count):
        rows = "image,caption\n" + "".join(f"{n}.jpg,{'word ' * 60}\n" for n in range(count))
        file = write(photos / name, shard(range(count), ("jpg", "txt")) if name == "t.tar" else rows)
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_source(Source(path=file, images=photos))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = 250 if name == "t.csv" else 50
    baseline = peak(small)
    assert peak(5 * small) < 1.5 * baseline


@pytest.mark.parametrize(
    ("path", "settings", "samples", "captions"),
    [
        ("coco/val.json", {}, 300, 1500),
        ("web", {}, 1248, 1248),
        ("flickr8k/test.token.txt", {}, 1000, 5000),
        ("text/senticap.jsonl.gz", {"where": {"style": "positive"}}, 3095, 3095),
    ],
)
def test_public_data_sets_read_whole(shared_data, path, settings, samples, captions):
    items = list(read_source(Source(path=shared_data / path, **settings)))
    assert all(isinstance(item, Sample) for item in items)
    assert (len(items), sum(len(item.captions) for item in items)) == (samples, captions)
