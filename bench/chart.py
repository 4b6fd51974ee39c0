"""Usage: chart.py RESULTS. Prints the README's chart, as SVG, from the output of scripts/bench."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

# A workload belongs to the first group with a prefix of its name.
GROUPS = {
    "Checking formulas": "check",
    "Ops for PyTorch": "torch-",
    "Stand-alone C": "standalone-",
    "The runtime": "",
}
ORDER = ["Checking formulas", "The runtime", "Ops for PyTorch", "Stand-alone C"]
# A name that these two tables lack is shown as it is.
WORKLOADS = {
    "check": "PyTorch's derivatives.yaml",
    "chain": "1,000 small ops",
    "mlp-tiny": "tiny MLP",
    "mlp": "MLP",
    "lstm": "LSTM",
    "cnn": "CNN",
    "attention": "transformer block",
    "gmm": "Gaussian mixture",
    "gpt": "GPT training step",
    "gpt-threads": "GPT training step, 2 cores",
    "rows": "RMS norm as a script",
    "backward": "elementwise backward",
    "backward-threads": "elementwise backward, 2 cores",
    "torch-ops": "two activations, 1024 by 1024",
    "torch-call": "one call on 8 elements",
    "standalone-jacobian": "Jacobians of three robots",
    "standalone-hessian": "Hessians of three robots",
    "standalone-residual": "Jacobian of a reprojection",
    "standalone-chain": "gradient of an iterated map",
    "standalone-perceptron": "gradient of a perceptron",
    "standalone-mixture": "gradient of a Gaussian mixture",
    "standalone-kalman": "gradient of a Kalman filter",
}
PEERS = {
    "load_derivatives": "PyTorch's loader",
    "libyaml": "parsing the YAML alone",
    "jax": "jax.jit",
    "loop": "plain C loops",
    "eager": "eager PyTorch",
    "inductor": "torch.compile",
    "custom_op": "torch.library.custom_op",
    "casadi": "CasADi",
    "ceres": "Ceres",
}

WIDTH, MARGIN, PEER_COLUMN, PLOT_LEFT, PLOT_RIGHT = 820, 16, 240, 450, 770
TOP, ROW_HEIGHT = 66, 18
INK, FAINT, GRID, FASTER, SLOWER = "#1f2328", "#59636e", "#d8dee4", "#2f6fb5", "#c8641b"


@dataclass(frozen=True)
class Row:
    workload: str
    peer: str
    ratio: float

    @property
    def group(self) -> str:
        return next(name for name, prefix in GROUPS.items() if self.workload.startswith(prefix))


def read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.startswith("#") or not line.strip():
            continue
        try:
            workload, _, peer, _, ratio = line.split("\t")
            rows.append(Row(workload, peer, float(ratio)))
        except ValueError:
            sys.exit(f"{path}:{number}: expected a workload, a time, a peer, a time and a ratio")
        if not 0 < rows[-1].ratio < math.inf:
            sys.exit(f"{path}:{number}: the ratio must be above 0, and finite")
    return rows or sys.exit(f"{path}: it has no figures")


def text(x: float, y: float, words: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{colour}"{style}>{escape(words, quote=False)}</text>'


class Axis:
    """Logarithmic, and wide enough for 1 and for all the ratios."""

    def __init__(self, rows: list[Row]) -> None:
        self.low = min(0.5, *(row.ratio for row in rows))
        self.high = max(2.0, *(row.ratio for row in rows))

    def place(self, ratio: float) -> float:
        share = math.log(ratio / self.low) / math.log(self.high / self.low)
        return PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)

    def draw(self, bottom: int) -> list[str]:
        steps = (1, 2, 5) if self.high / self.low < 1000 else (1,)
        parts = []
        for tick in (step * 10.0**power for power in range(-3, 5) for step in steps):
            if self.low <= tick <= self.high:
                x, colour = self.place(tick), FAINT if tick == 1 else GRID
                parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{colour}"/>')
                parts.append(text(x, TOP - 6, f"{tick:g}", FAINT, ' text-anchor="middle"'))
        return parts


def draw_row(row: Row, y: int, axis: Axis) -> list[str]:
    left, right = sorted([axis.place(1), axis.place(row.ratio)])
    colour = FASTER if row.ratio >= 1 else SLOWER
    decimals = 0 if row.ratio >= 10 else 1 if row.ratio >= 2 else 2
    return [
        text(PEER_COLUMN, y, PEERS.get(row.peer, row.peer), FAINT),
        f'<path d="M{left:.1f} {y - 4}H{right:.1f}" stroke="{colour}" stroke-width="12"/>',
        text(right + 5, y, f"{row.ratio:.{decimals}f}"),
    ]


def draw(rows: list[Row]) -> str:
    axis, parts, y = Axis(rows), [], TOP - 10
    for group in ORDER:
        previous = None
        for row in (row for row in rows if row.group == group):
            if previous is None:
                y += ROW_HEIGHT + 8
                parts.append(text(MARGIN, y, group, style=' font-weight="bold"'))
            y += ROW_HEIGHT
            if row.workload != previous:
                parts.append(text(MARGIN + 10, y, WORKLOADS.get(row.workload, row.workload)))
            parts += draw_row(row, y, axis)
            previous = row.workload
    title = "How many times as fast derivc is"
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + MARGIN}"'
            ' font-family="sans-serif" font-size="12">',
            f"<title>{title}</title>",
            f'<rect {size} rx="6" fill="white"/>',
            text(MARGIN, 28, title, style=' font-size="16" font-weight="bold"'),
            text(PLOT_LEFT, 28, "The peer's time over ours; below 1, derivc is slower", FAINT),
            text(PEER_COLUMN, TOP - 6, "Peer", FAINT, ' font-weight="bold"'),
            *axis.draw(y + 6),
            *parts,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(draw(read_rows(Path(sys.argv[1]))))
