"""Fits a wave with a small network, whose activation and loss are ops from the YAML beside this."""

import torch
import waves


class Network(torch.nn.Module):
    def __init__(self, width=32):
        super().__init__()
        self.first, self.last = torch.nn.Linear(1, width), torch.nn.Linear(width, 1)
        self.frequency = torch.nn.Parameter(torch.linspace(1, 3, width))

    def forward(self, x):
        return self.last(waves.snake(self.first(x), self.frequency))


torch.manual_seed(0)
x = torch.linspace(-3, 3, 256).unsqueeze(1)
y = (3 * x).sin() + x / 2
network = Network()
optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
for step in range(301):
    loss = waves.log_cosh_loss(network(x), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.5f}")
