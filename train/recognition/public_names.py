"""Make lists of names: python -m train.recognition.public_names SIMPLE_ICONS_FOLDER NSI_FOLDER OUT_FOLDER."""

import argparse
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

LEFT_OUT = Path(__file__).with_name("left_out.txt")
CHAINS = 1900
LARGE_MARKETS = frozenset("001 150 us gb ca au de fr fx es it jp in br mx".split())
ENGLISH_MARKETS = frozenset("001 us gb ca au".split())

# A chain with any other OpenStreetMap tag is not taken, which keeps out betting and adult shops.
TAGS_OF_KIND = {
    "bakery": "shop/bakery shop/pastry",
    "bank": "amenity/bank",
    "bookshop": "shop/books",
    "car maker": "shop/car",
    "car rental company": "amenity/car_rental",
    "cinema": "amenity/cinema",
    "clothing brand": "shop/clothes",
    "coffee shop": "amenity/cafe",
    "convenience store": "shop/convenience",
    "cosmetics shop": "shop/cosmetics shop/perfumery",
    "delivery company": "amenity/post_office",
    "department store": "shop/department_store",
    "electronics shop": "shop/electronics shop/computer",
    "fast food restaurant": "amenity/fast_food",
    "furniture shop": "shop/furniture shop/bed",
    "garage": "shop/car_repair shop/tyres",
    "gym": "leisure/fitness_centre",
    "hardware shop": "shop/doityourself shop/hardware",
    "hotel chain": "tourism/hotel tourism/motel",
    "ice cream shop": "amenity/ice_cream",
    "insurance company": "office/insurance",
    "jewellery brand": "shop/jewelry",
    "optician": "shop/optician",
    "petrol station": "amenity/fuel",
    "pharmacy": "amenity/pharmacy shop/chemist",
    "phone shop": "shop/mobile_phone shop/telecommunication",
    "restaurant": "amenity/restaurant",
    "shoe brand": "shop/shoes",
    "shop": "shop/alcohol shop/bag shop/car_parts shop/chocolate shop/confectionery shop/craft shop/gift "
    "shop/houseware shop/pet shop/stationery shop/toys shop/variety_store shop/video_games shop/wholesale",
    "sports shop": "shop/sports shop/outdoor",
    "supermarket": "shop/supermarket shop/frozen_food",
}
KIND_OF_TAG = {tag: kind for kind, tags in TAGS_OF_KIND.items() for tag in tags.split()}


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def key(name: str) -> str:
    """What two spellings of a name share: no article, case, accents, spaces or punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold().removeprefix("the "))
    return re.sub(r"[^\w+#]", "", plain)


def usable(name: str) -> bool:
    """Whether the name is printable, in Latin script, and more than a number or a single character."""
    letters = [character for character in name if character.isalpha()]
    latin = all(unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
    return name.isprintable() and bool(letters) and latin and len(key(name)) >= 2


def simple_icons(folder: Path) -> Iterator[tuple[str, str]]:
    """Names and kinds. The package does not say what a logo stands for, so each is just a brand."""
    for icon in read_json(folder / "data/simple-icons.json"):
        yield icon["title"], "brand"


def reach(places: list[Any]) -> int:
    """A weight for where a chain trades: more in large markets and in several countries."""
    countries = {re.split(r"[-.]", place.lower())[0] for place in places if isinstance(place, str)}
    return (
        1
        + 2 * bool(countries & LARGE_MARKETS)
        + 4 * bool(countries & ENGLISH_MARKETS)
        + 2 * (len(countries) >= 3)
    )


def chains(folder: Path) -> Iterator[tuple[str, str]]:
    """Names and kinds of chains, ordered by their number of mapped branches times their reach."""
    branches = read_json(folder / "dist/json/filtered/brands_keep.json")["keep"]
    index = read_json(folder / "dist/json/nsi.json")["nsi"]
    scores: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tag, kind in KIND_OF_TAG.items():
        for item in index[f"brands/{tag}"]["items"]:
            name = item["tags"].get("brand")
            count = branches.get(f"{tag}|{name}")
            if count and "brand:wikidata" in item["tags"]:
                score = count * reach(item["locationSet"].get("include", []))
                scores[name][kind] = max(scores[name][kind], score)
    for name in sorted(scores, key=lambda name: (-scores[name].total(), name)):
        yield name, scores[name].most_common(1)[0][0]


def write(path: Path, names: Iterable[tuple[str, str]], taken: set[str], limit: int | None = None) -> None:
    """Write the first `limit` usable names that are not taken, and add them to `taken`."""
    rows: list[str] = []
    for name, kind in names:
        if len(rows) == limit:
            break
        if usable(name) and key(name) not in taken:
            taken.add(key(name))
            article = "the" if name.startswith("The ") else ""
            rows.append(f"{name.removeprefix('The ')}\t{article}\t{kind}\tbrand\n")
    path.write_text("".join(sorted(rows, key=str.casefold)), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simple_icons", type=Path, help="the unpacked npm package simple-icons")
    parser.add_argument("nsi", type=Path, help="the unpacked npm package name-suggestion-index")
    parser.add_argument("out", type=Path, help="where to write; names in its own lists are not repeated")
    arguments = parser.parse_args()
    out: Path = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    lines = LEFT_OUT.read_text(encoding="utf-8").splitlines()
    for own in (out / "famous.tsv", out / "written.tsv"):
        lines += own.read_text(encoding="utf-8").splitlines() if own.exists() else []
    taken = {key(line.split("\t")[0]) for line in lines if not line.startswith("#")}
    # Chains go first because they come with a kind.
    write(out / "name-suggestion-index.tsv", chains(arguments.nsi), taken, CHAINS)
    write(out / "simple-icons.tsv", simple_icons(arguments.simple_icons), taken)


if __name__ == "__main__":
    main()
