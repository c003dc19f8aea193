from unicap.model.contract.facts import Name, View
from unicap.model.contract.reply import Keyword
from unicap.model.perception.tags import Lineage, Tagger

BIRDS = ("toucan", "hornbill", "macaw", "parrot", "puffin", "cockatoo")
TAGGER = Tagger(
    {**dict.fromkeys(BIRDS, Lineage(("bird", "animal"), False)), "bird": Lineage(("animal",), False)}
)


def test_a_rare_name_gives_way_to_its_parent_unless_it_leads_its_siblings():
    siblings = [Keyword(word, 0.1) for word in BIRDS[1:]]
    assert TAGGER.plainer([Name("toucan", 0.101), *siblings])[0].word == "bird"
    assert TAGGER.plainer([Name("toucan", 0.13), *siblings])[0].word == "toucan"


def test_tags_have_broader_terms_and_a_graphic_has_none_of_a_scene(seeing):
    keywords = [Name("toucan", 0.13), *(Keyword(word, 0.1) for word in BIRDS[1:])]
    seen = seeing(bird=0.9, bowl=0.6, banana=0.2)

    def words(view):
        return sorted(tag.word for tag in TAGGER.tags(keywords, seen, view))

    assert words(View("photo", 1, "")) == ["animal", "bird", "bowl", "toucan"]
    assert words(View("chart", 1, "a bar chart")) == ["bar chart", "chart"]
