from train.evaluation.metrics.words import ngrams, tokenize

__all__ = ["ngrams", "tokenize"]
