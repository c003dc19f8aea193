"""What each kind of brand makes. A car is much nearer to the text "hyundai car" than to "hyundai logo"."""

from dataclasses import dataclass
from types import MappingProxyType


@dataclass(frozen=True)
class Goods:
    word: str  # It follows the brand in the text that is embedded.
    nouns: str  # A pattern for what a caption calls them.


_VEHICLES = r"(?:(?:sports?|race|pickup|semi|station|police) )?(?:car|sedan|coupe|suv|truck|van|wagon|taxi)"
_BIKES = r"(?:(?:dirt|motor|mountain) )?(?:bike|bicycle|motorcycle|motorbike|scooter)"
_WEAR = (
    r"(?:(?:t|tee|polo|baseball|basketball|tennis|running|shoulder)[ -])?"
    r"(?:shirt|sweatshirt|hoodie|jersey|jacket|cap|hat|bag|handbag|purse|backpack|belt|shoes?|sneakers?|boots?)"
)
_DEVICES = r"(?:(?:cell|smart) )?(?:phone|cellphone|laptop|monitor|television|tv|headphones|speaker|printer)"

# Airlines and restaurants are left out: their planes and their food look too much alike.
GOODS = MappingProxyType(
    {
        "car maker": Goods("car", _VEHICLES),
        "truck maker": Goods("truck", _VEHICLES),
        "delivery company": Goods("delivery", _VEHICLES),
        "motorcycle maker": Goods("motorcycle", _BIKES),
        "bicycle maker": Goods("bicycle", _BIKES),
        "machinery maker": Goods("machine", "tractor|excavator|bulldozer"),
        "fashion brand": Goods("fashion", _WEAR),
        "clothing brand": Goods("clothing", _WEAR),
        "sportswear brand": Goods("sportswear", _WEAR),
        "shoe brand": Goods("shoes", _WEAR),
        "sports team": Goods("merchandise", _WEAR),
        "watch brand": Goods("watch", r"(?:wrist ?)?watch"),
        "cosmetics brand": Goods("cosmetics", "lipstick|eyeshadow|mascara|cream|lotion|shampoo"),
        "camera maker": Goods("camera", r"(?:(?:digital|reflex) )?(?:camera|lens)"),
        "electronics brand": Goods("product", _DEVICES),
        "tool brand": Goods("tool", r"(?:(?:power|chain) )?(?:drill|saw|chainsaw|tool)"),
        "guitar maker": Goods("guitar", r"(?:(?:electric|acoustic) )?guitar"),
        "coffee shop": Goods("coffee", "coffee|drink|frappuccino"),
        "petrol station": Goods("gas station", "gas (?:station|pump)"),
    }
)
