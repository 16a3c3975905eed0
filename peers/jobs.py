"""Times the suite's whole jobs as PyTorch does them on an NVIDIA card, at the same sizes.

It prints `docs/results/jobs.csv`. The sampler and the embedding's gradient have peers in the suite.
"""

import statistics
from collections.abc import Callable
from functools import partial

import torch

Call = Callable[[], object]
draw = partial(torch.randint, device="cuda")
uniform = partial(torch.rand, device="cuda")
places = partial(torch.arange, device="cuda")


def tpch_q1() -> Call:
    rows = (1 << 26,)
    day = draw(2526, rows, dtype=torch.int32)
    flag, status = (draw(values, rows, dtype=torch.uint8) for values in (3, 2))
    quantity, price, discount, tax = (draw(it, rows).double() / 100 for it in (50, 10**7, 11, 9))

    def run() -> object:
        group = torch.where(day <= 2436, 2 * flag + status, 6)
        paid = price * (1 - discount)
        terms = quantity, price, paid, paid * (1 + tax), discount, torch.ones_like(tax)
        # With so few groups, masked sums are far faster than atomics.
        return [torch.where(group == it, term, 0).sum() for it in range(6) for term in terms]

    return run


def tpch_q6() -> Call:
    rows = (1 << 26,)
    day, quantity = draw(2526, rows, dtype=torch.int32), draw(50, rows).double()
    discount, price = (draw(it, rows).double() / 100 for it in (11, 10**7))

    def run() -> object:
        in_year = (day >= 730) & (day < 1095)
        passes = in_year & (discount >= 0.05) & (discount <= 0.07) & (quantity < 24)
        return torch.where(passes, price * discount, 0).sum()

    return run


def expand(lengths: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    owners = torch.repeat_interleave(lengths)
    return owners, places(len(owners)) - (lengths.cumsum(0) - lengths)[owners]


def join() -> Call:
    rows = 1 << 24
    sold, offered = (draw(rows // 2, (rows,), dtype=torch.int32) for _ in range(2))
    days, prices = draw(2526, (rows,), dtype=torch.int32), draw(10**5, (rows,)).double() / 100

    def run() -> object:
        parts, order = offered.sort(stable=True)
        lower = torch.searchsorted(parts, sold)
        sale, rank = expand(torch.searchsorted(parts, sold, right=True) - lower)
        offer = order[lower[sale] + rank]
        # The prices are below 1,000, so one key orders by both columns.
        best = (1024.0 * days[sale] - prices[offer]).topk(100, largest=False).indices
        return sale[best], offer[best]

    return run


def expert_routing() -> Call:
    scores, every_expert = uniform(1 << 16, 256), places(256, dtype=torch.uint8)

    def run() -> object:
        best, experts = scores.topk(8)
        chosen, order = experts.flatten().byte().sort(stable=True)
        return best.softmax(1), order, torch.searchsorted(chosen, every_expert)

    return run


def expert_combine() -> Call:
    tokens = 1 << 13
    rows, gates = uniform(8 * tokens, 4096, dtype=torch.bfloat16), uniform(tokens, 8, 1)
    slots = torch.randperm(8 * tokens, device="cuda").view(tokens, 8)
    return lambda: (rows[slots] * gates).sum(1).bfloat16()


def packed_scan() -> Call:
    from torch._higher_order_ops.associative_scan import associative_scan

    tokens = 1 << 16
    a, b, goes_on = uniform(tokens, 1536), uniform(tokens, 1536), draw(2048, (tokens, 1)) > 0

    def compose(x: list[torch.Tensor], y: list[torch.Tensor]) -> object:
        return x[0] * y[0], x[1] * y[0] + y[1]

    return lambda: associative_scan(compose, (a * goes_on, b), 0)[1]


def splat_binning() -> Call:
    splats = (1 << 20,)
    width, height, depth = 1 + draw(5, splats), 1 + draw(5, splats), uniform(splats)
    corner, every_tile = draw(64, splats) * 120 + draw(116, splats), places(8161).short()

    def run() -> object:
        order = depth.argsort(stable=True)
        owners, ranks = expand((width * height)[order])
        ids = order[owners]
        tiles = corner[ids] + ranks // width[ids] * 120 + ranks % width[ids]
        tiles, by_tile = tiles.short().sort(stable=True)
        return ids[by_tile], torch.searchsorted(tiles, every_tile)

    return run


def micros(call: Call) -> float:
    """The median of five runs, after two that compile and allocate."""
    times = []
    for _ in range(7):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1000 * start.elapsed_time(end))
    return statistics.median(times[2:])


def main() -> None:
    print("benchmark,eager,compiled")
    for job in tpch_q1, tpch_q6, join, expert_routing, expert_combine, packed_scan, splat_binning:
        call = job()
        print(f"{job.__name__},{micros(call):.0f},{micros(torch.compile(call)):.0f}", flush=True)


if __name__ == "__main__":
    main()
