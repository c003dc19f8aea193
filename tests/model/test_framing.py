from unicap.model.contract.options import Options
from unicap.model.writers.wishes import framed


def test_only_the_sentence_after_the_frame_loses_its_verb():
    assert framed("A photo of", "A dog is running.", Options()) == "A photo of a dog running."
    assert (
        framed("A photo of", "A dog. It is on the left.", Options()) == "A photo of a dog. It is on the left."
    )
