"""Work that the engine leaves to whoever needs its result, which with several processes is a worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

T = TypeVar("T")


class Later(Sequence[T]):
    """`make(*arguments)`, once it is looked at. It is pickled unmade, so `make` must be importable."""

    __slots__ = ("_arguments", "_items", "_make")

    def __init__(self, make: Callable[..., Iterable[T]], *arguments: Any) -> None:
        self._make, self._arguments = make, arguments
        self._items: tuple[T, ...] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Later, (self._make, *self._arguments)

    def _made(self) -> tuple[T, ...]:
        if self._items is None:
            self._items = tuple(self._make(*self._arguments))
        return self._items

    @overload
    def __getitem__(self, at: int) -> T: ...

    @overload
    def __getitem__(self, at: slice) -> tuple[T, ...]: ...

    def __getitem__(self, at: int | slice) -> T | tuple[T, ...]:
        return self._made()[at]

    def __iter__(self) -> Iterator[T]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._made() == tuple(other)

    def __repr__(self) -> str:
        return repr(self._made())
