"""What a run needs to know about the kind of network that it trains."""

from unicap.model.bundle.folder import Bundle
from unicap.train.data.collator import caption_images
from unicap.train.data.feed import Feed
from unicap.train.data.workspace import VALIDATION, Workspace
from unicap.train.evaluation.metrics.cider import corpus_cider
from unicap.train.loop.trainer import Objective
from unicap.train.objectives.cross_entropy import CrossEntropy
from unicap.train.recipe import CrossEntropyStage


class Task:
    """Captioning whole pictures. `Regions` is the other kind."""

    serve_flag = "--model"

    def prepare(self, space: Workspace) -> None:
        """Refuse a recipe that the task cannot follow; then index and encode its data."""
        space.index()

    def words(self, caption: str) -> str:
        """The part of a training caption that the network learns to write."""
        return caption

    def objective(self, stage: CrossEntropyStage, feed: Feed, bundle: Bundle) -> Objective:
        return CrossEntropy(stage, feed, bundle)

    def validate(self, space: Workspace, style: str, bundle: Bundle) -> float:
        """CIDEr on the validation set."""
        digests, references = zip(*space.corpus.images(VALIDATION), strict=True)
        return corpus_cider(list(caption_images(bundle, space, digests, style)), references)
