"""Sorts, selections, searches and draws. Of equal items the earlier comes first, and a NaN is the greatest."""

import torch
from torch import Tensor

from . import _operators
from ._arguments import along, public, public_with_out, require

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


@public_with_out
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False
) -> torch.return_types.sort:
    """As `torch.sort`, and always stable."""
    return torch.return_types.sort(_take(input, dim, descending, 0, _length(input, dim)))


@public_with_out
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """As `torch.argsort`, and always stable."""
    return _take(input.detach(), dim, descending, 0, _length(input, dim))[1]


@public_with_out
def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> torch.return_types.topk:
    """As `torch.topk`, and always the first `k` of the stable sort."""
    require(0 <= k <= _length(input, dim), "k is out of range for the dimension")
    return torch.return_types.topk(_take(input, dim, largest, 0, k if input.ndim else 1))


@public_with_out
def kthvalue(
    input: Tensor, k: int, dim: int = -1, keepdim: bool = False
) -> torch.return_types.kthvalue:
    """As `torch.kthvalue`, with the index that the stable sort has there."""
    require(1 <= k <= _length(input, dim), "k is out of range for the dimension")
    return torch.return_types.kthvalue(_squeezed(_take(input, dim, False, k - 1, k), dim, keepdim))


@public_with_out
def median(
    input: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | torch.return_types.median:
    """As `torch.median`: the lower of two, or the first NaN if there is one."""
    if dim is not None:
        return torch.return_types.median(_squeezed(_medians(input, dim), dim, keepdim))
    require(not keepdim, "keepdim needs a dim")
    if input.numel() == 0:
        return torch.full((), torch.nan, device=input.device).to(input.dtype)
    return _medians(input.reshape(-1), 0)[0][0]


@public_with_out
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """As `torch.searchsorted`."""
    require(
        side in (None, "right") or (side == "left" and not right),
        "side must be 'left' or 'right', and agree with right",
    )
    require(sorted_sequence.ndim > 0, "the sorted sequence needs a dimension")
    rows = sorted_sequence.detach()
    if isinstance(input, Tensor):
        needles = input.detach()
    else:
        needles = rows.new_full((), input, dtype=(rows.new_empty(0) + input).dtype)
    dtype = torch.promote_types(rows.dtype, needles.dtype)
    if sorter is not None:
        require(sorter.shape == rows.shape, "sorter must have the shape of the sorted sequence")
        rows = rows.gather(-1, sorter)
    is_fitting = rows.ndim == 1 or (
        rows.ndim == needles.ndim and rows.shape[:-1] == needles.shape[:-1]
    )
    require(is_fitting, "the sorted sequence must have one dimension, or the input's leading ones")
    places = _operators.search(rows.to(dtype), needles.to(dtype), right or side == "right")
    return places.to(torch.int32 if out_int32 else torch.int64)


@public
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """As `torch.unique`, and always sorted. With a `dim` it is PyTorch's own, which is reproducible."""
    if dim is not None:
        return torch.unique(input, sorted, return_inverse, return_counts, dim)
    keys, order = _operators.sort(input.detach().reshape(-1), False, 0, input.numel())
    is_start = torch.cat([torch.ones_like(keys[:1], dtype=torch.bool), keys[1:] != keys[:-1]])
    starts = is_start.nonzero()[:, 0]
    # On a GPU, PyTorch cannot index the wider unsigned types.
    results = [keys.view(_SIGNED.get(keys.dtype, keys.dtype))[starts].view(keys.dtype)]
    if return_inverse:
        numbers = _operators.scan(is_start.long(), -1, "sum", False) - 1
        results.append(torch.empty_like(order).scatter(0, order, numbers).reshape(input.shape))
    if return_counts:
        results.append(torch.cat([starts, starts.new_full((1,), input.numel())]).diff())
    return tuple(results) if len(results) > 1 else results[0]


@public
def sample(
    logits: Tensor,
    draws: Tensor | None = None,
    *,
    temperature: Tensor | float = 1.0,
    top_k: Tensor | int = 0,
    top_p: Tensor | float = 1.0,
    min_p: Tensor | float = 0.0,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Draws an index along the last dimension. It depends on nothing but its row and its draw.

    `draws` are `float32`s, uniform below 1, and come from `generator` if there are none. They and each option
    broadcast over the rows. The filters apply in the order given, and a `top_k` of 0 keeps all.
    In a tensor, a negative one does too.
    """
    require(logits.ndim > 0, "the logits need a dimension")
    rows = logits.shape[:-1]
    require(draws is None or generator is None, "give draws or a generator, not both")
    require(draws is None or draws.dtype == torch.float32, "draws must be of float32")
    if draws is None:
        draws = torch.rand(rows, generator=generator, dtype=torch.float32, device=logits.device)
    if isinstance(top_k, Tensor) and top_k.dtype == torch.int64:
        top_k = top_k.clamp(0, 2**31 - 1)
    options = temperature, top_k, top_p, min_p
    tensors = [x.detach().expand(rows) if isinstance(x, Tensor) else None for x in options]
    numbers = [0 if isinstance(x, Tensor) else x for x in options]
    require(0 <= numbers[1] < 2**32, "top_k must be from 0 to 2**32 - 1")
    return _operators.sample(logits.detach(), draws.detach().expand(rows), *tensors, *numbers)


def _length(input: Tensor, dim: int) -> int:
    x, dim = along(input, dim)
    return x.shape[dim]


def _take(
    input: Tensor, dim: int, descending: bool, start: int, stop: int
) -> tuple[Tensor, Tensor]:
    x, dim = along(input, dim)
    keys, indices = _operators.sort(x if dim == -1 else x.movedim(dim, -1), descending, start, stop)
    if input.ndim == 0:
        return keys[0], indices[0]
    return (
        (keys, indices)
        if dim == -1
        else (keys.movedim(-1, dim).contiguous(), indices.movedim(-1, dim).contiguous())
    )


def _medians(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    if (length := _length(input, dim)) == 0:
        raise IndexError("an empty dimension has no median")
    keys, indices = _take(input, dim, False, (length - 1) // 2, (length + 1) // 2)
    if not input.is_floating_point():
        return keys, indices
    greatest, places = _take(input, dim, True, 0, 1)
    is_nan = greatest.isnan()
    return greatest.where(is_nan, keys), places.where(is_nan, indices)


def _squeezed(results: tuple[Tensor, Tensor], dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return results if keepdim else (results[0].squeeze(dim), results[1].squeeze(dim))
