"""A CUDA device for a machine with none. Use it in a process of its own, since it patches PyTorch for good.

Its tensors hold real values on the CPU. It refuses what a GPU would: tensors on two devices, products of
two dtypes, and any wait for the host while a graph is recorded. A graph replays the operations that it
recorded, on the same buffers. Everything runs in order, so it cannot show a race between streams.
"""

from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda", 0)
PRODUCTS = "linear matmul mm bmm addmm conv2d convolution scaled_dot_product_attention".split()
READ_BY_THE_HOST = "_local_scalar_dense item is_nonzero nonzero masked_select unique equal".split()
INDEXING = "index index_put index_put_ _index_put_impl_".split()


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        with torch.inference_mode(held.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=CUDA, **layout)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return CARD.__torch_dispatch__(operation, types, args, kwargs)

    def tolist(self):
        CARD.wait_for_host("tolist")
        return self.held.tolist()

    def numpy(self):
        raise TypeError("A tensor on a GPU has no NumPy array.")

    def resize_as_(self, other):
        if self.shape != other.shape:
            CARD.wait_for_host("resize_as_")
            torch.utils.swap_tensors(self, OnCard(self.held.new_empty(other.shape)))
        return self

    def __getitem__(self, index):
        return super().__getitem__(_lists_as_tensors(index))

    def __setitem__(self, index, value):
        value = value if torch.is_tensor(value) else torch.scalar_tensor(value, dtype=self.dtype)
        super().__setitem__(_lists_as_tensors(index), value)


class Graph:
    def __init__(self):
        self.steps, self.overwritten = [], []

    def replay(self):
        CARD.replays += 1
        with _disable_current_modes():
            for operation, args, kwargs, results in self.steps:
                fresh = tree_leaves(_compute(operation, args, kwargs))
                for buffer, value in zip(tree_leaves(results), fresh, strict=True):
                    if torch.is_tensor(buffer) and buffer.data_ptr() != value.data_ptr():
                        buffer.copy_(value)


class Stream:
    def __init__(self, device=None, priority=0):
        pass

    def wait_stream(self, other):
        pass


class Card(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.recording, self.capture_streams, self.replays = None, set(), 0

    def wait_for_host(self, cause):
        assert self.recording is None, f"{cause} waits for the host inside a graph"

    @contextmanager
    def record(self, graph, stream, capture_error_mode):
        """Recording runs nothing on a GPU, so whatever it wrote here is put back."""
        self.recording = graph
        self.capture_streams.add(stream)
        try:
            yield
        finally:
            self.recording = None
            with _disable_current_modes():
                for tensor, before in reversed(graph.overwritten):
                    tensor.copy_(before)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.overloadpacket.__name__, dict(kwargs or {})
        kwargs.pop("pin_memory", None)
        leaves = tree_leaves((args, kwargs))
        target = next((one.type for one in leaves if isinstance(one, torch.device)), None)
        from_card = any(isinstance(one, OnCard) for one in leaves)
        if not from_card and target != "cuda":
            return operation(*args, **kwargs)
        if name == "_has_compatible_shallow_copy_type":
            return False
        to_card = target != "cpu"
        moves = name in ("to", "_to_copy") and from_card != to_card
        self._check(name, args, leaves, moves, target)
        held, held_kwargs = tree_map(_on_host, (args, kwargs))
        if self.recording and operation._schema.is_mutable:
            self.recording.overwritten.append((held[0], held[0].clone()))
        results = _compute(operation, held, held_kwargs)
        if name == "to" and results is held[0]:
            if not moves:
                return args[0]
            results = results.clone()
        if self.recording:
            self.recording.steps.append((operation, held, held_kwargs, results))
        if operation._schema.is_mutable:
            return args[0]
        return tree_map(lambda one: OnCard(one) if to_card and torch.is_tensor(one) else one, results)

    def _check(self, name, args, leaves, moves, target):
        on_host = [
            one for one in leaves if torch.is_tensor(one) and not isinstance(one, OnCard) and one.dim()
        ]
        if name in INDEXING:
            assert isinstance(args[0], OnCard), "a tensor on the host is indexed by one on the GPU"
            if on_host or any(index is not None and index.dtype == torch.bool for index in args[1]):
                self.wait_for_host(name)
        elif moves or name in READ_BY_THE_HOST or (name == "copy_" and on_host):
            self.wait_for_host(name)
        else:
            assert target or not on_host, f"{name} has tensors on two devices"


CARD = Card()


def install():
    """Then run the code inside `with CARD`."""
    torch._C._ensureCUDADeviceGuardSet()
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    answers = {"_lazy_init": None, "is_available": True, "is_bf16_supported": True, "device_count": 1}
    answers |= {"current_device": 0, "get_arch_list": ["sm_90"], "get_device_capability": (9, 0)}
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    torch.cuda.amp.common.amp_definitely_not_available = lambda: False
    torch.cuda.CUDAGraph, torch.cuda.graph = Graph, CARD.record
    torch.cuda.Stream = torch.cuda.current_stream = Stream
    torch.cuda.stream = torch.cuda.device = nullcontext
    on_host = torch.tensor  # It makes its result below the dispatcher, where the card cannot answer.
    torch.tensor = lambda data, device=None, **options: on_host(data, **options).to(device or "cpu")


def _compute(operation, args, kwargs):
    """A product in half precision is worked out in fp32 and rounded, as tensor cores do."""
    name = operation.overloadpacket.__name__
    dtypes = {one.dtype for one in tree_leaves((args, kwargs)) if _is_float(one)}
    assert len(dtypes) == 1 or name not in (*PRODUCTS, "layer_norm"), f"{name} mixes {dtypes}"
    with torch.autocast("cuda", enabled=False):
        if name not in PRODUCTS or dtypes == {torch.float32}:
            return operation(*args, **kwargs)
        args, kwargs = tree_map(lambda one: one.float() if _is_float(one) else one, (args, kwargs))
        return operation(*args, **kwargs).to(*dtypes)


def _is_float(value):
    return torch.is_tensor(value) and value.is_floating_point()


def _on_host(value):
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return value.held if isinstance(value, OnCard) else value


def _lists_as_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(_lists_as_tensors, index))
    return torch.tensor(index, dtype=None if index else torch.long) if isinstance(index, list) else index
