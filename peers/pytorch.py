"""Times the Python package beside PyTorch, on an NVIDIA card."""

import time
from collections.abc import Callable
from functools import partial

import torch
import warpline


def micros(call: Callable[[], object], runs: int, wait: bool = True) -> float:
    """The best of five rounds, with the GPU's work or only the host's."""
    rounds = []
    for _ in range(5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(runs):
            call()
        if wait:
            torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / runs * 1e6)
    return min(rounds)


def race(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    own, other = micros(ours, 10), micros(theirs, 3)
    print(f"{name}: {own:.0f} us, PyTorch {other:.0f} us, {other / own:.2f}x")


def main() -> None:
    x = torch.rand(1 << 28, device="cuda")
    for rows, axis in (1 << 14, 1), (1 << 14, 0), (8, 1):
        table = x.view(rows, -1)
        name = f"cumsum of {tuple(table.shape)} along {axis}"
        race(name, partial(warpline.cumsum, table, axis), partial(torch.cumsum, table, axis))
    histogram = partial(warpline.histogram, x, 2048, (0, 1))
    race("histogram of 2^28 into 2048", histogram, partial(torch.histc, x, 2048, 0, 1))
    print(f"one call, on the host: {micros(partial(warpline.cumsum, x[:1000]), 500, False):.1f} us")


if __name__ == "__main__":
    main()
