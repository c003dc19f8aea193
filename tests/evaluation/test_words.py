import shutil

import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from unicap.train.evaluation.metrics.words import tokenize
from unicap.train.evaluation.references import read_references


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A man's dog isn't here.", "a man 's dog is n't here"),
        ('A black-and-white sign: "STOP"!', "a black-and-white sign stop"),
        ("Two dogs\u2019 bowls (empty)", "two dogs bowls -lrb- empty -rrb-"),
        ("St. Paul, U.S. at 10:30 for $1,000", "st. paul u.s. at 10:30 for $ 1,000"),
        ("An AT&T caf\u00e9\ncannot open", "an at&t caf\u00e9 can not open"),
        (" ... ", ""),
    ],
)
def test_follows_the_treebank(text, words):
    assert tokenize(text) == words.split()


@pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
def test_agrees_with_the_stanford_tokenizer_on_coco(shared_data):
    items = read_references(shared_data / "scores" / "karpathy_test_references.json.gz")
    texts = [text for item in items for text in item.references]
    theirs = PTBTokenizer().tokenize({at: [{"caption": text}] for at, text in enumerate(texts)})
    different = [text for at, text in enumerate(texts) if tokenize(text) != theirs[at][0].split()]
    assert len(texts) == 25_010
    assert len(different) <= 3, different
