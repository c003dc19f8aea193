"""Search for the rows with the largest inner product: by FAISS where it can run, else by PyTorch."""

import sys
import threading
from typing import Any

import numpy as np
import torch

from unicap.model.contract.arrays import Floats, Ids

_FEW_QUERIES, _SPARE_ROWS = 4, 32


class VectorIndex:
    def __init__(
        self, rows: Floats, gpu: int | None = None, platform: str = sys.platform, *, quick: bool = False
    ) -> None:
        """With `quick`, a CPU answers a few queries from a shortlist, which it finds in int8."""
        self._size, self._lock = len(rows), threading.Lock()  # A GPU index takes one caller at a time.
        # On macOS, FAISS and PyTorch each bring an OpenMP library, and loading both ends the process.
        self._index = None if platform == "darwin" else self._faiss_index(rows, gpu)
        self._quick = _shortlisting(rows) if quick and self._size and self._index and gpu is None else None
        if self._index is None:
            self._matrix = torch.from_numpy(rows).to("cpu" if gpu is None else f"cuda:{gpu}")

    def search(self, queries: Floats, count: int) -> tuple[Floats, Ids]:
        """Scores and row numbers, each [queries, count], best first. There are no more than the rows."""
        if (count := min(count, self._size)) == 0:
            return np.zeros((len(queries), 0), np.float32), np.zeros((len(queries), 0), np.int64)
        if self._index is None:
            with torch.autocast(self._matrix.device.type, enabled=False):
                best = (torch.from_numpy(queries).to(self._matrix.device) @ self._matrix.T).topk(count)
            return best.values.cpu().numpy(), best.indices.cpu().numpy()
        if self._quick and len(queries) <= _FEW_QUERIES:
            _, listed = self._quick.search(_padded(queries), min(count + _SPARE_ROWS, self._size))
            exact = np.einsum(
                "qrw,qw->qr",
                self._index.reconstruct_batch(listed.ravel()).reshape(*listed.shape, -1),
                queries,
            )
            order = np.argsort(-exact, axis=1, kind="stable")[:, :count]
            return np.take_along_axis(exact, order, 1), np.take_along_axis(listed, order, 1)
        with self._lock:
            scores, ids = self._index.search(queries, count)
        return scores, ids

    def _faiss_index(self, rows: Floats, gpu: int | None) -> Any:
        import faiss

        # For few queries FAISS would read all the rows once for each; a matrix product reads them once.
        faiss.cvar.distance_compute_blas_threshold = 2
        index: faiss.Index = faiss.IndexFlatIP(rows.shape[1])
        if gpu is not None:
            if faiss.get_num_gpus() <= gpu:
                return None  # faiss-cpu could not keep up with a GPU.
            self._resources = faiss.StandardGpuResources()
            index = faiss.index_cpu_to_gpu(self._resources, gpu, index)
        index.add(rows)
        return index


def _shortlisting(rows: Floats) -> Any:
    import faiss

    index = faiss.index_factory((padded := _padded(rows)).shape[1], "SQ8", faiss.METRIC_INNER_PRODUCT)
    index.train(padded)
    index.add(padded)
    return index


def _padded(rows: Floats) -> Floats:
    """FAISS has vector code only for widths that are multiples of 16."""
    return np.hstack([rows, np.zeros((len(rows), -rows.shape[1] % 16), np.float32)])
