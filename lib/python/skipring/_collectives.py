"""Collective calls that outlast the death of ranks, and agreement on a step."""

from __future__ import annotations

import enum
from collections.abc import Callable
from pickle import dumps, loads
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._errors import Errc, Error, check_callable, choice_of
from ._options import PROTOCOL
from ._service import Service

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Buffer

    Combine = Callable[[NDArray[Any], NDArray[Any]], Any]


class Op(enum.StrEnum):
    """Integer sums wrap around. A NaN wins `min` and `max`. `bit_or` needs integers."""

    sum = enum.auto()
    min = enum.auto()
    max = enum.auto()
    bit_or = enum.auto()


class Checkpoint(NamedTuple):
    """Version 0 means that there is none yet. What was not saved is None."""

    version: int
    global_: Any
    local: Any


# The types that the library reduces by itself, in its order.
_NUMBERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 longdouble bool"
_UFUNCS = {Op.sum: "add", Op.min: "minimum", Op.max: "maximum", Op.bit_or: "bitwise_or"}
_NO_LOCAL: Any = object()


def _check_array(array: object) -> None:
    import numpy as np  # not at the top: it takes longer to import than all the rest

    if not isinstance(array, np.ndarray):
        raise TypeError(f"allreduce() works in place on a NumPy array, not on {type(array)}")
    if not array.flags.writeable:
        raise Error(Errc.invalid_argument, "allreduce() works in place, and the array is read-only")
    if array.dtype.hasobject:
        raise Error(Errc.invalid_argument, "allreduce() needs an array of values, not of objects")


def _on_bytes(combine: Combine, dtype: Any) -> Callable[[bytes, bytes], bytes]:
    import numpy as np

    def call(a: bytes, b: bytes) -> bytes:
        left = np.frombuffer(a, dtype)
        result = np.asarray(combine(left, np.frombuffer(b, dtype)))
        if result.shape != left.shape:
            raise ValueError(f"the reduction gave the shape {result.shape} for {left.shape}")
        return result.astype(dtype, casting="same_kind", copy=False).tobytes()

    return call


class Collectives:
    """Allreduce, broadcast and checkpoints, which outlast the death of ranks.

    Every method is collective and waits. One thread per rank calls them, all ranks in the same
    order, never from a callback. A rank's replacement runs the program from its start: its calls
    return the recorded results, and `load_checkpoint()` skips to the last checkpoint.

    Args:
        service: It keeps the record, so a later object goes on where an earlier one stopped.
        local_copies: How many of the following ranks hold a copy of a local checkpoint.
        result_copies: How many ranks keep each result until the next checkpoint. None: all.
    """

    def __init__(
        self, service: Service, *, local_copies: int = 2, result_copies: int | None = None
    ) -> None:
        self._service = service
        self._native = _native.Collectives(service._native, local_copies, result_copies)
        self._serializers: list[Callable[[], bytes]] = []

    @property
    def version(self) -> int:
        """That of the checkpoint which this rank last made or loaded."""
        return self._native.version()

    @property
    def size(self) -> int:
        """How many ranks took part in the last call; inside `prepare`, how many are about to."""
        return self._native.size()

    def allreduce(
        self,
        array: NDArray[Any],
        op: Op | str | Combine = Op.sum,
        prepare: Callable[[], object] | None = None,
    ) -> None:
        """Combines all ranks' arrays value by value, in place: every rank gets the same bits.

        `op` may be a function such as `numpy.multiply`, which is associative and commutative, and
        maps two flat pieces to one. `prepare` fills the array just before the call is computed:
        not in a replay, and once more if a resize interrupts the call.
        """
        _check_array(array)
        if prepare is not None:
            check_callable("prepare", prepare)
        if array.flags.c_contiguous:
            self._reduce(array, op, prepare)
            return
        packed = array.copy()

        def prepare_packed() -> None:
            if prepare is not None:
                prepare()
                packed[...] = array

        self._reduce(packed, op, prepare and prepare_packed)
        array[...] = packed

    def _reduce(
        self, array: NDArray[Any], op: Op | str | Combine, prepare: Callable[[], object] | None
    ) -> None:
        import numpy as np

        dtype, name = array.dtype, "own"
        if not callable(op):
            name = op = choice_of(Op, op)
            for number, known in enumerate(_NUMBERS.split()):
                if dtype == known:
                    self._native.allreduce(array, number, list(Op).index(op), prepare)
                    return
            op = getattr(np, _UFUNCS[op])
            assert callable(op)
        combine = _on_bytes(op, dtype)
        self._native.allreduce_with(array, dtype.itemsize, f"{name} {dtype}", combine, prepare)

    def broadcast(self, value: Any, root: int = 0) -> Any:
        """Returns the root's `value` on every rank.

        Where `value` is a writable NumPy array, that array is filled in place and returned, and it
        must have the root's shape and type. Other ranks than the root may pass None instead.
        """
        import numpy as np

        own = dumps(value, PROTOCOL) if root == self._service.rank else b""
        result = loads(self.broadcast_bytes(own, root))
        if not isinstance(value, np.ndarray) or not value.flags.writeable:
            return result
        result = np.asarray(result)
        if (result.shape, result.dtype) != (value.shape, value.dtype):
            raise Error(
                Errc.mismatch,
                f"rank {root} broadcast {result.dtype} of shape {result.shape}, and this rank's"
                f" array is {value.dtype} of shape {value.shape}: pass None to get a new one",
            )
        value[...] = result
        return value

    def broadcast_bytes(self, data: Buffer, root: int = 0) -> bytes:
        """Returns the raw bytes of the root's `data` on every rank."""
        return self._native.broadcast(data, root)

    def load_checkpoint(self) -> Checkpoint:
        """The last checkpoint. Call it once, after the calls that set the program up."""
        version, *parts = self._native.load_checkpoint()
        return Checkpoint(version, *(loads(part) if part else None for part in parts))

    def checkpoint(self, global_: Any, local: Any = _NO_LOCAL) -> None:
        """Commits the next version, on all ranks or none.

        `global_` is the same on every rank, and `local` is this rank's own state.
        """
        own = None if local is _NO_LOCAL else dumps(local, PROTOCOL)
        self._native.checkpoint(dumps(global_, PROTOCOL), own)

    def lazy_checkpoint(self, get_global: Callable[[], Any]) -> None:
        """A checkpoint that copies nothing until a rank needs it.

        `get_global` may run inside a later call or the service's shutdown. So what it returns may
        change only after the last call before the next checkpoint.
        """
        check_callable("get_global", get_global)
        self._service._kept.add(self)
        self._serializers.append(lambda: dumps(get_global(), PROTOCOL))
        self._native.lazy_checkpoint(self._serializers[-1])
        del self._serializers[:-2]


class StepAgreement:
    """Lets any rank of a time-stepping code make all ranks act at one and the same step.

    All ranks construct their agreements on a service in one order.
    """

    def __init__(self, service: Service) -> None:
        self._native = _native.StepAgreement(service._native)

    def request(self) -> None:
        """Asks for `reached()` to be true at the first step that no rank has passed.

        Any thread may call it, and so may a signal handler.
        """
        self._native.request()

    def reached(self, step: int) -> bool:
        """True at the same step on all ranks, which call it once a step with the same rising steps.

        While a step is being agreed on, it waits, but never for the other ranks' own calls.
        """
        return self._native.reached(step)
