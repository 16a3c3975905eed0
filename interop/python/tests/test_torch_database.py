"""`warpline.torch` on the samples of PyTorch's own database of operators."""

import itertools

import pytest
import torch
import warpline.torch
from torch.testing._internal.common_methods_invocations import op_db

ENTRIES = [it for it in op_db if it.name in warpline.torch.__all__]
# Their backward passes are scatters.
GATHERS = ["index_select", "gather", "__getitem__", "nn.functional.embedding"]
# The deliberate differences. These take no complex numbers, and none takes `complex32`.
REAL_ONLY = ["logcumsumexp", "scatter_reduce", "index_reduce"]
# Among equal items, PyTorch's indices are unspecified.
ANY_INDICES = ["sort", "argsort", "topk", "kthvalue", "median"]
# These are reproducible already, so `enable` leaves them.
LEFT = ["searchsorted", "unique"]

each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda it: it.full_name)


def dtypes(entry, device):
    """Those that PyTorch has on the CPU too, where its results are the ones to compare with."""
    both = entry.supported_dtypes(device) & entry.supported_dtypes("cpu") - {torch.complex32}
    return sorted((it for it in both if not (it.is_complex and entry.name in REAL_ONLY)), key=str)


def samples(entry, device, dtype, **options):
    torch.manual_seed(0)
    return list(entry.sample_inputs(device, dtype, **options))


def call(function, sample):
    return function(sample.input, *sample.args, **sample.kwargs)


def expected(entry, sample):
    """Floats of 16 bits are taken as of 32, since PyTorch may round after each addition."""
    dtype = sample.input.dtype
    is_half = dtype in (torch.float16, torch.bfloat16) and entry.name not in (
        "searchsorted",
        "bincount",
    )

    def widen(x):
        return (
            x.cpu().to(torch.float32 if is_half and x.dtype == dtype else x.dtype)
            if torch.is_tensor(x)
            else x
        )

    results = call(entry.op, sample.transform(widen))
    return [x.to(dtype) if is_half and x.dtype == torch.float32 else x for x in listed(results)]


def listed(results):
    return [results] if torch.is_tensor(results) else list(results)


def assert_agrees(entry, sample, results):
    got, want = [x.cpu() for x in listed(results)], expected(entry, sample)
    if (
        entry.name in ANY_INDICES
        and (len(got) == 2 or entry.name == "argsort")
        and sample.input.ndim
    ):
        # Each index must name its key.
        x, indices = sample.input.cpu(), [got[-1], want[-1]]
        at = {"topk": 1, "kthvalue": 1}.get(entry.name, 0)
        dim = sample.kwargs.get("dim", sample.args[at] if len(sample.args) > at else -1)
        got[-1], want[-1] = (
            x.gather(dim, it if it.ndim == x.ndim else it.unsqueeze(dim)) for it in indices
        )
        if entry.name == "topk":  # PyTorch's need not be sorted.
            got, want = (
                [it.sort(dim if it.ndim else -1).values for it in side] for side in (got, want)
            )
    loose = (
        {"rtol": 0.02, "atol": 0.05}
        if sample.input.dtype in (torch.float16, torch.bfloat16)
        else {}
    )
    torch.testing.assert_close(got, want, equal_nan=True, msg=lambda it: f"{it}\n{sample}", **loose)


@each_entry
def test_results_are_pytorchs(entry, device):
    function = getattr(warpline.torch, entry.name)
    cases = [it for dtype in dtypes(entry, device) for it in samples(entry, device, dtype)]
    assert cases
    for sample in cases:
        results = call(function, sample)
        assert type(results) is type(call(entry.op, sample))
        assert_agrees(entry, sample, results)


@pytest.mark.parametrize(
    "entry", [it for it in ENTRIES if it.name not in LEFT], ids=lambda it: it.full_name
)
def test_enable_takes_the_floats(entry, device, monkeypatch):
    monkeypatch.setattr(warpline.torch._overrides, "_FEWEST_ITEMS", 0)
    cases = samples(entry, device, torch.int64 if entry.name == "bincount" else torch.float32)
    for sample in cases:
        warpline.torch.report(clear=True)
        with warpline.torch.enable(torch.device(device).type):
            results = call(entry.op, sample)
        assert_agrees(entry, sample, results)
        is_exact = (
            (entry.name == "bincount" and sample.kwargs["weights"] is None)
            or (entry.name == "index_put" and not sample.kwargs["accumulate"])
            or (entry.name == "median" and not sample.args and "dim" not in sample.kwargs)
        )
        assert is_exact or warpline.torch.report().taken.total() == 1, sample


@pytest.mark.parametrize(
    "entry", [it for it in op_db if it.name in GATHERS], ids=lambda it: it.full_name
)
def test_enable_takes_the_backward_passes(entry, device):
    def gradients(sample):
        result = call(entry.op, sample)
        if not result.requires_grad or sample.kwargs.get("sparse"):
            return ()
        weights = torch.linspace(-1, 1, result.numel(), device=device).reshape(result.shape)
        return torch.autograd.grad(result, sample.input, weights)

    warpline.torch.report(clear=True)
    for sample in samples(entry, device, torch.float32, requires_grad=True):
        want = gradients(sample)
        with warpline.torch.enable(torch.device(device).type):
            torch.testing.assert_close(gradients(sample), want)
    assert warpline.torch.report().taken.total() >= 3


@pytest.mark.parametrize(
    "entry", [it for it in ENTRIES if it.supports_autograd], ids=lambda it: it.full_name
)
def test_gradients_agree_with_finite_differences(entry, device):
    function, checked = getattr(warpline.torch, entry.name), 0
    for dtype in {torch.float64, torch.complex128} & set(dtypes(entry, device)):
        for sample in itertools.islice(samples(entry, device, dtype, requires_grad=True), 0, 48, 2):
            arguments = [sample.input, *sample.args]
            places = [
                at for at, x in enumerate(arguments) if torch.is_tensor(x) and x.requires_grad
            ]

            def run(*tensors, arguments=arguments, places=places, sample=sample):
                given = dict(zip(places, tensors, strict=True))
                return listed(
                    function(*(given.get(at, x) for at, x in enumerate(arguments)), **sample.kwargs)
                )[0]

            checked += torch.autograd.gradcheck(
                run, [arguments[at] for at in places], fast_mode=True
            )
    assert checked


def test_what_pytorch_refuses_is_refused(device):
    cases = [
        (it, case) for it in ENTRIES if it.error_inputs_func for case in it.error_inputs(device)
    ]
    # Ours write `out` last, so it may overlap anything.
    cases = [(it, case.sample_input) for it, case in cases if "out" not in case.sample_input.kwargs]
    # PyTorch's own kernels for a GPU have no room for so many dimensions.
    cases = [(it, sample) for it, sample in cases if getattr(sample.input, "ndim", 0) < 25]
    assert cases
    for entry, sample in cases:
        with pytest.raises((RuntimeError, IndexError, TypeError, ValueError)):
            call(getattr(warpline.torch, entry.name), sample)
            warpline.synchronize()
            pytest.fail(f"{entry.name} took {sample}")
