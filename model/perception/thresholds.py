"""Every bar that perception holds evidence to, with how it was set. The reader's are in `text/`."""

from dataclasses import dataclass

# Kinds, names and the light: chosen on 155 model-labelled pictures from public repositories and on others
# like them. With these, no photo of coco/val gets a wrong name or is called a graphic.
SURELY_BLANK = 0.9  # Such a picture is not read.
BEARS_TEXT = 0.48  # The chance that a photo is of a sign or a package, above which its text may be quoted.
WORTH_READING = 0.02  # The least chance that a photo's text will change its caption.
LEAST_LIGHT, LEAST_FRAMING, LEAST_SETTING = 0.6, 0.6, 0.45
LEAST_FOGGY = 0.008  # The head's chance of the word. Few captions speak of fog even where it is thick.

FAME = 0.012  # Added to a famous name's score.
PRINTED_SCORE, PRINTED_READING = 0.05, 0.75  # The least for a name that the picture's text spells.
CONTRADICTED = 0.02  # The further margin that a logo needs if its letters spell something else.


@dataclass(frozen=True)
class Bar:
    """What a name needs in order to be believed on sight."""

    score: float
    lead: float  # Over the best ordinary word.
    gap: float  # Over the next name.
    total: float = 0  # Of the lead, the gap and half the score above 0.1, so that one makes up for another.

    def margin(self, score: float, lead: float, gap: float) -> float:
        total = lead + gap + (score - 0.1) / 2
        return min(score - self.score, lead - self.lead, gap - self.gap, total - self.total)


PLACE = Bar(0.114, 0.030, 0.013, 0.068)
FAMOUS_PLACE = Bar(0.110, 0.004, 0.004, 0.055)
SAID_PLACE = 0.09  # The least score of a famous place that the decoder names: "a white house" may be any.
MARK = Bar(0.080, 0.003, 0.012, 0.034)  # A logo or a package.
DESIGN = Bar(0.100, 0.010, 0.020, 0.045)  # A model that is known by its shape.
MODEL = Bar(0.120, 0.030, 0.035)  # An airliner or a gadget, which differs little from its siblings.
MAKER = Bar(0.087, 0.005, 0.020, 0.037)  # A brand that is known by its goods.
LONE_SYMBOL = Bar(0.125, 0.045, 0.025)  # An obscure logo with no letters to read.

# Tags and keywords: chosen on coco/val for the tags' precision and recall, and on Caltech-101 for naming.
TAG_OBJECT, TAG_KEYWORD, TAG_BROADER, TAG_SCENERY = 0.5, 0.5, 0.7, 0.75
RULED_OUT = 0.125  # An object that the head finds less likely is no tag, whatever the keywords say.
KEYWORD_TEMPERATURE = 0.008  # From the keywords' scores to their chances.
FITTING_KEYWORD = 0.06  # If the best scores less, no word fits well.
LEAD_OVER_LIST = 0.5  # Of `naming_margin`: how far a name is ahead of a subject that it disagrees with.
UNCLEAR_NAME = 0.22  # A name with less of the chance has siblings that fit nearly as well.

# A phrase of the context whose cosine is this far under the nearest subject's is not in the picture.
FAR_SUBJECT = 0.04
SPOKEN_PERSON = 0.2  # The head's chance of a word for a person, above which a face may show.

# What the search holds back: chosen on coco/val for invented objects and CIDEr. A word is held back by the
# first figure for each unit that its logit is under the second, up to the third.
OBJECT_HOLDBACK, WORD_HOLDBACK = (1.5, 0.5, 4.0), (1.0, -2.0, 3.0)
PARENT_HOLDBACK = 3.0

# Colours: chosen by reading the descriptions of 1,500 COCO training photos (model-labelled).
COLOUR_SHARE, COLOUR_CONTRAST = 0.25, 2.5  # Of a thing's box, and times the share around it.
EXPECTED_COLOUR = 0.12  # The head's chance of the word.
BLUE_SKY, PALE_SKY = 0.25, 0.375  # Of the picture's top.
DARK, BRIGHT = 60, 175  # Mean levels.
GREY_SPREAD = 10  # Between a pixel's channels.

# With this lead over the prompts for scenes, a picture is not given to the decoder. Of the tuning pictures,
# 95% of screenshots, charts, diagrams and documents have it, and 3% of the others, which are then seen twice.
LETTERED_LEAD = 0.01
