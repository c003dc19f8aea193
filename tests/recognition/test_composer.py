"""Choosing among the decoder's drafts, with the calibration that ships."""

import numpy as np
import pytest
import torch

from model.api.reply import Alternative, CaptionReply, Keyword
from model.bundle import STARTER, load_bundle
from model.compose.colours import Backdrop
from model.compose.composer import Composer, Picture
from model.options import Options
from model.recognition.names import Match
from model.recognition.proper_name import ProperName
from model.recognition.questions import View, read_prompts
from model.recognition.recognizer import RECOGNITION, Findings, Recognizer
from model.recognition.reliability import Calibration


@pytest.fixture(scope="module")
def compose():
    calibration = Calibration.model_validate_json((RECOGNITION / "reliability.json").read_bytes())
    composer = Composer(Recognizer(load_bundle(STARTER), torch.device("cpu")), calibration)

    cosines = np.zeros(len(read_prompts(RECOGNITION / "questions.toml")))

    def reply(captions, seen, matches=(), **options):
        findings = Findings(View("photo", 1, ""), cosines, matches, None, seen)
        pixels = np.zeros((224, 224, 3), np.uint8) if options.get("detailed") else None
        picture = Picture(
            Options(**options), findings, [Keyword("dog", 0.1)], (), pixels, Backdrop(), True, True
        )
        others = tuple(Alternative(caption, 0.4) for caption in captions[1:])
        return composer.reply(
            picture, CaptionReply.model_construct(caption=captions[0], confidence=0.45, alternatives=others)
        )

    return reply


def test_a_dictated_caption_is_not_trimmed_and_so_is_judged_whole(compose, seeing):
    drafts = ["A man with a dog and an elephant.", "A man with a dog."]
    assert compose(drafts, seeing(person=0.99, man=0.8, dog=0.99), prefix="A man").caption == drafts[1]


def test_drafts_that_are_trimmed_alike_leave_room_for_another(compose, seeing):
    drafts = ["A dog on a bench.", "A dog on a couch.", "A dog in the grass."]
    reply = compose(drafts, seeing(dog=0.99, grass=0.05), n=2)
    assert {reply.caption, *(one.caption for one in reply.alternatives)} == {"A dog.", drafts[2]}


@pytest.mark.parametrize("caption", ["Rollmops.", "Dogs in the grass.", "A dog.", "Two dogs in the grass."])
def test_the_decoders_words_are_never_taken_for_certain(compose, seeing, caption):
    assert compose([caption], seeing(dog=0.6, grass=0.3)).reliability < 0.95


def test_a_detailed_photo_does_not_list_its_named_subject_again(compose, seeing):
    matches = (
        Match(ProperName(name="Routemaster", article="a", kind="bus", group="product"), "known", 0.15, 0.06),
        Match(ProperName(name="Big Ben", article="", kind="tower", group="landmark"), "famous", 0.05, -0.03),
    )
    text = compose(["A bus."], seeing(bus=0.99, dog=0.99), matches, detailed=True).caption
    assert text.startswith("A Routemaster. The picture also shows a dog")
    assert "bus" not in text
