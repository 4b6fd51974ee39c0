"""op_parity for the ops of more_ops.txt.

A derivative is compared only where PyTorch's agrees with finite differences, so kinks and its own
mistakes are left out.
"""

import sys
from dataclasses import replace

import numpy as np
import op_parity
from differentiate import probe, value

LISTING = "more_ops.txt"
STEP = 1e-6


def is_smooth(library, case):
    """Whether the slopes to both sides, along one direction, are as the expected gradient says."""
    directions = {i: probe(case.arrays[i], 300 + i) for i in case.wrt}
    claimed = sum(
        np.vdot(g, directions[i]).real for i, g in zip(case.wrt, case.expected["gradient"])
    )

    def loss(step):
        arrays = [
            np.array(a + step * directions[i]) if i in directions else a
            for i, a in enumerate(case.arrays)
        ]
        outputs = value(library, replace(case, arrays=arrays))
        return sum(
            np.vdot(probe(outputs[i], 100 + n), outputs[i]).real for n, i in enumerate(case.live)
        )

    try:
        return all(
            abs((loss(step) - loss(0)) / step - claimed) <= 1e-3 * (1 + abs(claimed))
            for step in (STEP, -STEP)
        )
    except (RuntimeError, IndexError, ValueError):
        return False


def make():
    import op_samples
    import torch
    import torch_as_derivc

    recorded = op_samples.record(
        op_parity.families(LISTING), (torch.float64, torch.complex128), seed=0
    )
    chosen = [
        case
        for calls in recorded.values()
        for case in op_parity.spread(calls, op_parity.CASES_PER_OP)
    ]
    cases = [case for case in map(op_samples.with_expected, chosen) if case]
    # With no degrees of freedom left, a covariance is rounding noise divided by zero.
    cases = [
        case
        for case in cases
        if case.op != "cov.default" or np.isfinite(case.expected["value"][0]).all()
    ]
    for case in cases:
        if "gradient" in case.expected and not is_smooth(torch_as_derivc, case):
            case.expected = {"value": case.expected["value"]}
    return cases


if __name__ == "__main__":
    sys.exit(op_parity.main(make, LISTING, "more_ops.py"))
