"""Every bar and weight that the writers use, with how it was set."""

# Under this chance of being fit to publish, a draft is marked for review. At 0.65, fewer than a
# third of the graphics in `train/graphics/verdicts.jsonl` pass, with each repository left out of the fit.
USABLE = 0.6

# The choice among a photo's candidates. The judge's weights are fitted, and these were chosen beside them, by
# reading captions of the everyday set's tuning part (model-labelled).
LEAST_COLOUR, LEAST_SETTING = 0.5, 0.35  # A trait with less chance is never said.
WHOLE_SENTENCE = 4  # Words.
# How often a true and telling guess is fit to publish, by its content words, and what a fragment keeps.
FULLNESS, FRAGMENT = (0.5, 0.58, 0.8, 0.9, 1.0), 0.55
TELLING_NAME = 0.72  # The same for a true caption with a name or a quotation.
ERROR_COST = 0.2  # Of a false caption, where a thin one costs nothing and one that can be published earns 1.
LABEL_LEAD, PLAIN_LABEL_LEAD = -0.005, 0.005  # Of a context's name over the list, and of one with no capital.
# The decoder's first sentence counts this much more, times a power of the photo's likeness to those that it
# learnt from. Chosen on coco/val, where the judge alone takes CIDEr from 126 to 103.
HOME_BONUS, HOME_POWER = 5.0, 16
STUDIO = 0.8  # With so much of its edge white, a photo is unlike them.
# A caption with the leading keyword gains this for each hundredth of a cosine, up to two, that the keyword is
# ahead of the list. It has a start, and an animal's a greater one. Chosen on Caltech-101 and `objects`.
NAMING_BONUS, NAMING_LEAD, SPECIES_LEAD = 0.3, 0.25, 2.0

# Endings: chosen on coco/val, where dropping them takes invented objects from 4.0% of captions to 2.3%.
# Each is the least chance of an object, and of another word.
USUAL_ENDING, STRICT_ENDING = (0.6, 0.04), (0.7, 0.12)
FAMILIAR = 0.6  # Below it, a photo is unlike those that the decoder learnt its endings from.
LIKELY_SUBJECT = 0.5

# Ranking: chosen on coco/val and coco40k. It takes the objects named on coco/val from 39.4% to 42.0%.
SUPPORT_WEIGHT, TRUTH_WEIGHT = 3.0, 4.0
LIKELY_WORD = 0.05
REPEAT_COST = 0.3  # "A plate of broccoli on a white plate."
SHORT_CAPTION = 10  # Added to a caption's squared length, so that saying one likely word does not win.
SURE_OBJECT = 0.8  # A detailed description lists these too.
DOUBT_COST = 1.5
OBJECT_REWARD = 2.0  # For each that is sure, so that saying less does not pass for truth.

# Names and text in photos: chosen on the pictures that perception's bars for names were set on.
CLEAR_BEARER = 0.5
LIKELY_PLACE = 0.15  # The head's chance of the word for where a sign stands.
SURE_READING = 0.95
LARGE_TEXT = 0.05  # Of the picture's height. Smaller text is not what a photo is of.
WORDS_BEFORE_SIGN = 5  # With more, the sign is not the subject.
TITLED_DRAWING = 2  # Words. To the encoder, an illustration with more is mostly its title.

# Detailed descriptions: chosen by reading those of 1,500 COCO training photos (model-labelled).
MOST_OBJECTS, MOST_TEXTS = 5, 6
PHOTO_COLOUR, GRAPHIC_COLOUR = 0.1, 0.02  # The least share of the picture that is mentioned.
HALF, MARGIN = 0.55, 0.15  # A box within this much of the picture is at its side, or clear of its edges.
