"""The capitals of places, peoples, days and makers in the decoder's lower-cased words: "a Bengal tiger"."""

import re

# Only words that have no common meaning in lower case, so not "china", "turkey" or "march".
_PROPER = frozenset(
    """abyssinian adelie africa african airedale alaska alaskan america american andean angus appaloosa
    appenzeller april arabian arabic arizona asia asian asiatic atlantic australia australian bactrian
    baltimore barbary bavarian bedlington belgian bengal bernese blenheim boston british brittany buddha
    buddhist burmese california canada canadian caribbean chesapeake chicago chinese christmas clydesdale
    colorado cuban december disney doberman dungeness dutch easter egyptian eiffel england english
    erlenmeyer eurasian europe european february ferris france french friday friesian german germany gila
    greek halloween harley hawaiian hereford himalayan hindu hollywood hungarian ibizan india indian ireland
    irish italian italy january japan japanese joshua july kodiak komodo korean labrador lego lhasa london
    madagascar malayan maltese manx mediterranean mexican mexico monday newfoundland nike nile nintendo
    norway norwegian november october oregon pacific paris pekinese pekingese pembroke pepsi persian
    peruvian pomeranian portuguese rhodesian roman rome rottweiler russian samoyed saturday scottish
    september shetland siamese siberian spain spanish staffordshire sunday swiss tasmanian texas thai
    thanksgiving thursday tibetan tokyo toyota tuesday turkish venetian vespa victorian vietnamese virginia
    washington wednesday weimaraner welsh wii windsor yorkshire""".split()
)


def with_capitals(text: str) -> str:
    return re.sub(r"\b[a-z]+\b", lambda word: word[0].title() if word[0] in _PROPER else word[0], text)
