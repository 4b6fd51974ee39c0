"""Trains a small network in PyTorch, and writes the files that finetune.c reads.

Usage: python pretrain.py MODEL DATA      (needs torch and safetensors)
"""

import math
import sys

import torch
from safetensors.torch import save_file
from torch import nn

CLASSES, WIDTH = 3, 32


def network() -> nn.Module:
    return nn.Sequential(
        nn.Linear(2, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, CLASSES),
    )


def sectors(points: torch.Tensor, turn: float) -> torch.Tensor:
    """Which slice of the plane each point lies in, after a fraction of a turn."""
    angles = torch.atan2(points[:, 1], points[:, 0]) / math.tau + turn
    return (angles * CLASSES).floor().long() % CLASSES


def main(model_path: str, data_path: str) -> None:
    torch.manual_seed(0)
    model, points = network(), torch.randn(512, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for _ in range(200):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(points), sectors(points, 0)).backward()
        optimizer.step()
    save_file(model.state_dict(), model_path, {"format": "pt"})
    outputs = model(points).detach()
    save_file(
        {"points": points, "outputs": outputs, "new_labels": sectors(points, 0.15)}, data_path
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
