"""The capitals of places, peoples, days, makers and abbreviations in the decoder's lower-cased words."""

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
_SPELT = {
    word.lower(): word
    for word in (
        *"""Arduino ATM ATV BMW BMX CD CDs CPU DJ DVD DVDs GPS HDMI iPad iPhone iPod LCD LEDs MacBook PC PCIe
        QR SD SIM SSD SUV SUVs T-shirt T-shirts TV TVs UFO USB V-neck VR Xbox""".split(),
        *("Raspberry Pi", "Santa Claus"),
    )
} | {"3 d": "3D", "3d": "3D"}
_WORD = re.compile(r"\b(?:[Rr]aspberry pi|[Ss]anta claus|3 ?d|[TtVv]-[a-z]+|(?:^[A-Z]|[a-z])[a-z]*)\b")


def with_capitals(text: str) -> str:
    return _WORD.sub(
        lambda word: word[0].title() if word[0] in _PROPER else _SPELT.get(word[0].lower(), word[0]), text
    )
