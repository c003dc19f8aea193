"""Named entities in captions, found by a BERT tagger through transformers."""

from collections.abc import Iterable
from typing import Any

from unicap.train.evaluation.metrics import MetricUnavailableError

# Most captioners write in lower case, where a cased tagger such as dslim/bert-base-NER finds few names.
TAGGER = "dslim/bert-base-NER-uncased"


class EntityFinder:
    def __init__(self, name: str = TAGGER) -> None:
        import transformers  # Slow, and only this metric needs it.

        try:
            self._tag: Any = transformers.pipeline(
                "token-classification", model=name, aggregation_strategy="first"
            )
        except Exception as error:  # The hub client and transformers share no narrower base class.
            raise MetricUnavailableError(
                f"the model {name} cannot be loaded ({error}). Check the connection to the model hub, "
                "or set --entity-model to a folder that holds it."
            ) from error
        self.label = name

    def find(self, captions: Iterable[str]) -> set[str]:
        """The distinct entities. Case is dropped first, so that no model is rewarded for its capitals."""
        texts = sorted({caption.lower() for caption in captions if caption.strip()})
        tagged = self._tag(texts, batch_size=16) if texts else []
        return {
            text[span["start"] : span["end"]]
            for text, spans in zip(texts, tagged, strict=True)
            for span in spans
        }
