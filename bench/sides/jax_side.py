"""The same models as derivc.c and standalone.py time, under jax.jit.

It serves compiled.py as worker.c does.

Usage: jax_side.py INPUTS_PROGRAM WORKLOAD THREADS
"""

from __future__ import annotations

import io
import math
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

HEADS = 4
FIRST_STEPS, PRINTED_ELEMENTS = 2, 1 << 17  # as in worker.c

Array = Any
# Runs one step, and gives its gradients.
Step = Callable[[], Any]


def linear(x: Array, weight: Array, bias: Array) -> Array:
    return x @ weight.T + bias


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()


def mlp(x: Array, labels: Array, *layers: Array) -> Array:
    x = jax.nn.relu(linear(jax.nn.relu(linear(x, *layers[:2])), *layers[2:4]))
    return cross_entropy(linear(x, *layers[4:]), labels)


def lstm(sequence: Array, hidden: Array, cell: Array, *weights: Array) -> Array:
    def advance(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], None]:
        gates = linear(x, *weights[::2]) + linear(state[0], *weights[1::2])
        entry, forget, candidate, output = jnp.split(gates, 4, 1)
        cell = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(entry) * jnp.tanh(candidate)
        return (jax.nn.sigmoid(output) * jnp.tanh(cell), cell), None

    return jax.lax.scan(advance, (hidden, cell), sequence)[0][0].sum()


def cnn(x: Array, labels: Array, *layers: Array) -> Array:
    for weight, bias in (layers[:2], layers[2:4]):
        x = jax.nn.relu(jax.lax.conv(x, weight, (1, 1), "SAME") + bias[:, None, None])
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
    return cross_entropy(linear(x.reshape(len(x), -1), *layers[4:]), labels)


def layer_norm(x: Array, weight: Array, bias: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return rms_scale(centred, weight) + bias


def rms_scale(x: Array, weight: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-5) * weight


def split_heads(x: Array) -> Any:
    return jnp.split(x.reshape(*x.shape[:2], 3 * HEADS, -1).swapaxes(1, 2), 3, 1)


def attend(query: Array, key: Array, value: Array, is_causal: bool) -> Array:
    scores = query @ key.mT / math.sqrt(query.shape[-1])
    if is_causal:
        scores = jnp.where(jnp.tri(scores.shape[-1], dtype=bool), scores, -jnp.inf)
    mixed = (jax.nn.softmax(scores) @ value).swapaxes(1, 2)
    return mixed.reshape(*mixed.shape[:2], -1)


def attention(x: Array, target: Array, *layers: Array) -> Array:
    query, key, value = split_heads(linear(layer_norm(x, *layers[:2]), *layers[2:4]))
    x += linear(attend(query, key, value, False), *layers[4:6])
    hidden = jax.nn.gelu(linear(layer_norm(x, *layers[6:8]), *layers[8:10]), approximate=False)
    return jnp.square(x + linear(hidden, *layers[10:]) - target).mean()


def gmm(points: Array, logits: Array, means: Array, log_diagonals: Array, lower: Array) -> Array:
    factors = jnp.tril(lower, -1) + jax.vmap(jnp.diag)(jnp.exp(log_diagonals))
    whitened = (points - means[:, None]) @ factors.mT
    scores = (logits + log_diagonals.sum(1))[:, None] - 0.5 * jnp.square(whitened).sum(2)
    return jax.nn.logsumexp(scores, 0).sum() - len(points) * jax.nn.logsumexp(logits)


def mixture(*inputs: Array) -> Array:
    return gmm(inputs[-1], *inputs[:-1])


def perceptron(*inputs: Array) -> Array:
    return mlp(*inputs)


def iterated(x: Array, w: Array) -> Array:
    return jax.lax.fori_loop(0, 333, lambda _, y: jnp.tanh(y * w + x), x).sum()


def kalman(transition: Array, noise: Array, observations: Array) -> Array:
    a, drift = 0.4 * transition, jnp.diag(jnp.exp(noise))

    def advance(state: tuple[Array, Array], y: Array) -> tuple[tuple[Array, Array], Array]:
        mean, covariance = a @ state[0], a @ state[1] @ a.T + drift
        surprise, spread = y - mean[:2], covariance[:2, :2] + 0.1 * jnp.eye(2)
        gain = jnp.linalg.solve(spread, covariance[:2]).T
        misfit = surprise @ jnp.linalg.solve(spread, surprise) + jnp.linalg.slogdet(spread)[1]
        return (mean + gain @ surprise, covariance - gain @ spread @ gain.T), misfit

    start = jnp.zeros(len(a)), jnp.eye(len(a))
    return -0.5 * jax.lax.scan(advance, start, observations)[1].sum()


def gpt(tokens: Array, successors: Array, angles: Array, *weights: Array) -> Array:
    cos, sin = jnp.cos(angles), jnp.sin(angles)

    def rotate(x: Array) -> Array:
        first, second = jnp.split(x, 2, -1)
        return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)

    embedding, final_norm, head, *layers = weights
    x = embedding[tokens]
    for layer in (layers[first : first + 6] for first in range(0, len(layers), 6)):
        query, key, value = split_heads(rms_scale(x, layer[0]) @ layer[1].T)
        x += attend(rotate(query), rotate(key), value, True) @ layer[2].T
        x += jax.nn.gelu(rms_scale(x, layer[3]) @ layer[4].T, approximate=False) @ layer[5].T
    return cross_entropy(rms_scale(x, final_norm) @ head.T, successors)


def differentiate(loss: Callable[..., Array], inputs: list[Array], wanted: list[int]) -> Step:
    gradient = jax.jit(jax.grad(loss, wanted))
    return lambda: gradient(*inputs)


def pull_back(function: Callable[..., Array], inputs: list[Array], _wanted: list[int]) -> Step:
    """The last input is the seed. The result is returned, or it would not be computed."""

    def both(*inputs: Array) -> Any:
        result, backward = jax.vjp(function, *inputs[:-1])
        return result, backward(inputs[-1])

    compiled = jax.jit(both)
    return lambda: compiled(*inputs)[1]


def train(loss: Callable[..., Array], inputs: list[Array], wanted: list[int]) -> Step:
    """Clipping and AdamW, with the options of derivc.c. The data come before the parameters."""
    rate, beta1, beta2, epsilon, decay, max_norm = 1e-4, 0.9, 0.999, 1e-8, 0.01, 0.25
    data, parameters = inputs[: wanted[0]], inputs[wanted[0] :]

    def update(data: list[Array], state: Any) -> Any:
        count, moving = state[0] + 1, []
        gradients = jax.grad(loss, wanted)(*data, *(each[0] for each in state[1]))
        norm = jnp.sqrt(sum(jnp.square(each).sum() for each in gradients))
        gradients = [each * jnp.minimum(1, max_norm / (norm + 1e-6)) for each in gradients]
        for gradient, (parameter, mean, square) in zip(gradients, state[1]):
            mean = beta1 * mean + (1 - beta1) * gradient
            square = beta2 * square + (1 - beta2) * jnp.square(gradient)
            direction = (
                mean / (1 - beta1**count) / (jnp.sqrt(square / (1 - beta2**count)) + epsilon)
            )
            moving.append((parameter - rate * (direction + decay * parameter), mean, square))
        return (count, moving), gradients

    # Only the steps that are compared pay for giving out their gradients.
    shown = jax.jit(update)
    timed = jax.jit(lambda data, state: (update(data, state)[0], []), donate_argnums=1)
    state = jnp.float32(0), [(each, 0 * each, 0 * each) for each in parameters]
    steps = 0

    def step() -> Any:
        nonlocal state, steps
        steps += 1
        state, gradients = (shown if steps <= FIRST_STEPS else timed)(data, state)
        state[0].block_until_ready()
        return gradients

    return step


WORKLOADS: dict[str, tuple[Callable[..., Step], Callable[..., Array]]] = {
    "mlp": (differentiate, mlp),
    "lstm": (differentiate, lstm),
    "cnn": (differentiate, cnn),
    "attention": (differentiate, attention),
    "gmm": (differentiate, gmm),
    "gpt": (train, gpt),
    "rows": (pull_back, rms_scale),
}


def read_inputs(program: str, workload: str) -> tuple[list[Array], list[int]]:
    """The inputs, and the places of those that want a gradient."""
    stream = io.BytesIO(subprocess.check_output([program, workload]))
    inputs: list[Array] = []
    wanted = []
    for header in iter(stream.readline, b""):
        dtype, wants_gradient, *sizes = header.decode().split()
        shape = [*map(int, sizes)]
        values = np.frombuffer(stream.read(8 * math.prod(shape))).reshape(shape)
        if dtype == "float64":
            jax.config.update("jax_enable_x64", True)
        if int(wants_gradient):
            wanted.append(len(inputs))
        inputs.append(jnp.array(values.astype(dtype)))
    return inputs, wanted


def main(program: str, workload: str, threads: str) -> None:
    # A call then returns when its work is done, with no hand-over to another thread.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    make_step, model = WORKLOADS[workload]
    step = make_step(model, *read_inputs(program, workload))
    for gradient in [step() for _ in range(FIRST_STEPS)][-1]:
        print(*np.ravel(gradient)[:: gradient.size // PRINTED_ELEMENTS | 1].tolist())
    print(flush=True)
    clock = time.process_time if threads == "1" else time.perf_counter
    for request in sys.stdin:
        start = clock()
        for _ in range(int(request)):
            jax.block_until_ready(step())
        print((clock() - start) * 1e6, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
