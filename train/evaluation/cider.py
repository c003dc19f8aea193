from train.evaluation.metrics.cider import CiderD, corpus_cider

__all__ = ["CiderD", "corpus_cider"]
