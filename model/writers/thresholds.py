"""Every bar and weight that the writers use, with how it was set."""

# Under this chance of being fit to publish, a draft is marked for review. By the verdicts, with each
# repository left out of the fit, 79% of the photos' captions that pass and 71% of the graphics' could be
# published.
USABLE = 0.72
GRAPHIC_ERROR_COST = 0.7  # Of a false caption, where a thin one costs nothing and one fit to publish earns 1.

# The choice among a photo's candidates. The judge's weights are fitted, and these were chosen beside them: on
# its verdicts out of fold, on coco/val for CIDEr, and on flickr1k for naming.
LEAST_COLOUR, LEAST_SETTING = 0.5, 0.35  # A trait with less chance is never said.
WHOLE_SENTENCE = 4  # Words. A shorter caption gets none of the bonuses below.
ERROR_COST = 2.0  # As for graphics.
WORD_REWARD = 0.12  # What each content word adds to the 1 that a caption earns.
LABEL_LEAD, PLAIN_LABEL_LEAD = -0.005, 0.005  # Of a context's name over the list, and of one with no capital.
# The decoder's first sentence counts this much more, times a power of the photo's likeness to COCO's.
# Without it, CIDEr is 20 lower and errors are 3 points fewer.
HOME_BONUS, HOME_POWER = 10.0, 8
STUDIO = 0.8  # With so much of its edge white, a photo is unlike them.
# The judge takes "a bird" for as good as "an ibis". So a caption gains for the chances of the nouns and
# keywords that it holds, and for a keyword that is a name.
NAMING_BONUS, KEYWORD_BONUS = 1.0, 0.3

# Endings: chosen on coco/val, for invented objects.
# Each is the least chance of an object, and of another word.
USUAL_ENDING, STRICT_ENDING = (0.6, 0.04), (0.7, 0.12)
LIKELY_SUBJECT = 0.5

# Names and text in photos: chosen on the pictures that perception's bars for names were set on.
CLEAR_BEARER = 0.5
LIKELY_PLACE = 0.15  # The head's chance of the word for where a sign stands.
SURE_READING = 0.95
LARGE_TEXT = 0.05  # Of the picture's height. Smaller text is not what a photo is of.
WORDS_BEFORE_SIGN = 5  # With more, the sign is not the subject.

# Detailed descriptions: chosen by reading those of 1,500 COCO training photos (model-labelled).
SURE_OBJECT = 0.8  # It is listed, and may stand in front of a landmark.
MOST_OBJECTS, MOST_TEXTS = 5, 6
PHOTO_COLOUR, GRAPHIC_COLOUR = 0.1, 0.02  # The least share of the picture that is mentioned.
HALF, MARGIN = 0.55, 0.15  # A box within this much of the picture is at its side, or clear of its edges.
