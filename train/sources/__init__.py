"""Readers of training data: a `Source` goes in, a stream of `Sample` and `Skipped` comes out."""

from unicap.train.sources.reader import read_source
from unicap.train.sources.source import Sample, Skipped, Source

__all__ = ["Sample", "Skipped", "Source", "read_source"]
