import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unicap.model.runtime.nearest import VectorIndex


@given(st.integers(0, 40), st.integers(0, 12), st.integers(1, 5))
def test_the_search_for_macos_finds_what_faiss_does(rows, count, queries):
    matrix = np.random.default_rng(rows).standard_normal((rows + queries, 8), "f4")
    (scores, ids), (own_scores, own_ids) = (
        VectorIndex(matrix[:rows], platform=platform).search(matrix[rows:], count)
        for platform in ("linux", "darwin")
    )
    assert ids.shape == (queries, min(rows, count))
    np.testing.assert_array_equal(own_ids, ids)
    np.testing.assert_allclose(own_scores, scores, atol=1e-5)


def test_on_macos_nothing_imports_faiss():
    program = """
import importlib, sys
sys.modules["faiss"] = None  # Importing it now fails.
from unicap.model.runtime.nearest import VectorIndex
VectorIndex.__init__.__defaults__ = (None, "darwin")
for name in ("service.server", "service.bulk.search.run", "train.run", "train.new_style"):
    importlib.import_module(f"unicap.{name}")
from unicap.model.contract.options import Options
from tests.toys import toy_pipeline, toy_pixels
print(len(toy_pipeline().caption(toy_pixels(1), [Options(max_tokens=3)])[0][0].keywords))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "5\n"


@pytest.mark.parametrize("width", [8, 49, 769])
def test_the_quick_search_finds_the_exact_ones_rows_and_scores(width):
    matrix = np.random.default_rng(width).standard_normal((3002, width), "f4")
    matrix[:, -1] = 0.5  # A column with no range, as the priors of most dictionaries are.
    (scores, ids), (quick_scores, quick_ids) = (
        VectorIndex(matrix[2:], quick=quick).search(matrix[:2], 24) for quick in (False, True)
    )
    np.testing.assert_array_equal(quick_ids, ids)
    np.testing.assert_allclose(quick_scores, scores, atol=1e-3)
