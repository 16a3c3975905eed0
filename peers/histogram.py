"""Serves OpenCV's, fast-histogram's or NumPy's histogram to `warpline bench --peer`.

It prints the peer's name. Then each line of input makes it count the samples and answer with a
line: the counts if the request was `counts`, and otherwise an empty one.
"""

import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Counts one channel of some pixels.
Counter = Callable[[Array, int], Array]


def choose(dtype: str, bins: int, high: float, edges: Array | None) -> tuple[str, Counter]:
    if edges is not None:
        return f"NumPy {np.__version__}", lambda pixels, c: np.histogram(pixels[:, c], edges)[0]
    if dtype == "uint8":
        import cv2

        # The pool below has the threads. OpenCV counts in floats, which are exact up to 2^24.
        cv2.setNumThreads(1)

        def opencv(pixels: Array, channel: int) -> Array:
            image = pixels.reshape(1, *pixels.shape)
            return cv2.calcHist([image], [channel], None, [bins], [0, high]).ravel()

        return f"OpenCV {cv2.__version__}", opencv

    from fast_histogram import histogram1d

    name = f"fast-histogram {version('fast-histogram')}"
    return name, lambda pixels, c: histogram1d(pixels[:, c], bins, (0, high))


def main() -> None:
    job = json.loads(sys.argv[1])
    pixels = np.fromfile(job["samples"], job["dtype"]).reshape(-1, job["channels"])
    edges = np.fromfile(job["edges"], job["dtype"]) if job["edges"] else None
    name, counter = choose(job["dtype"], job["bins"], job["high"], edges)

    def count(part: Array) -> Array:
        return np.concatenate([counter(part, c) for c in range(job["counted"])]).astype(np.int64)

    # All three release the interpreter's lock, so they get as many threads as we have.
    parts = np.array_split(pixels, min(job["threads"], len(pixels)))
    print(name, flush=True)
    with ThreadPoolExecutor(len(parts)) as pool:
        for request in sys.stdin:
            counts = np.sum(list(pool.map(count, parts)), axis=0)
            print(*(counts if request.strip() == "counts" else []), flush=True)


if __name__ == "__main__":
    main()
