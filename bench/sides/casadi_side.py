"""The robots of tests/checks/models, in CasADi's SX, with shared terms and sparse results."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import casadi
from casadi import DM, SX, cos, cross, sin, vertcat

GRAVITY = 9.81
CART, POLE, LENGTH = 1.0, 0.2, 0.5
INERTIA = DM([0.011, 0.012, 0.021])
MIXER = DM([[0.0, 0.17, 0.0, -0.17], [-0.17, 0.0, 0.17, 0.0], [0.016, -0.016, 0.016, -0.016]])

Matrix = Any


def runge_kutta(
    rate: Callable[[Matrix, Matrix], Matrix], x: Matrix, u: Matrix, dt: Matrix
) -> Matrix:
    k1 = rate(x, u)
    k2 = rate(x + dt / 2 * k1, u)
    k3 = rate(x + dt / 2 * k2, u)
    k4 = rate(x + dt * k3, u)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def cartpole_rate(x: Matrix, u: Matrix) -> Matrix:
    angle, speed, spin = x[1], x[2], x[3]
    s, c = sin(angle), cos(angle)
    push = (u[0] + POLE * LENGTH * spin**2 * s) / (CART + POLE)
    swing = (GRAVITY * s - c * push) / (LENGTH * (4 / 3 - POLE * c**2 / (CART + POLE)))
    return vertcat(speed, spin, push - POLE * LENGTH * swing * c / (CART + POLE), swing)


def quadrotor_rate(x: Matrix, u: Matrix) -> Matrix:
    q, velocity, spin = x[3:7], x[7:10], x[10:]
    thrust = vertcat(0, 0, casadi.sum1(u))
    turning = 0.5 * vertcat(-casadi.dot(q[1:], spin), q[0] * spin + cross(q[1:], spin))
    twice = 2 * cross(q[1:], thrust)
    acceleration = (thrust + q[0] * twice + cross(q[1:], twice)) / 1.2 - DM([0, 0, GRAVITY])
    torque = MIXER @ u - cross(spin, INERTIA * spin)
    return vertcat(velocity, turning, acceleration, torque / INERTIA)


def arm(angles: Matrix) -> Matrix:
    pose = SX.eye(4)
    for i in range(angles.numel()):
        twist = math.pi / 2 * (-1) ** i
        c, s = cos(angles[i]), sin(angles[i])
        link = SX.eye(4)
        link[0, :3] = vertcat(c, -s * math.cos(twist), s * math.sin(twist))
        link[1, :3] = vertcat(s, c * math.cos(twist), -c * math.sin(twist))
        link[2, 1:] = DM([math.sin(twist), math.cos(twist), 0.3 if i % 2 == 0 else 0.0])
        pose = pose @ link
    return vertcat(pose[:3, 3], casadi.vec(pose[:3, :3].T))


ROBOTS: dict[str, Callable[..., Matrix]] = {
    "cartpole": lambda *inputs: runge_kutta(cartpole_rate, *inputs),
    "quadrotor": lambda *inputs: runge_kutta(quadrotor_rate, *inputs),
    "arm": arm,
}


def _trace(robot: str, sizes: list[int], numbers: int) -> tuple[list[Matrix], Matrix, Matrix]:
    """The arguments, the variables among them, and the result."""
    inputs = [SX.sym(f"x{i}", size) for i, size in enumerate(sizes + [1] * numbers)]
    return inputs, vertcat(*inputs[: len(sizes)]), casadi.cse(ROBOTS[robot](*inputs))


def _shortest(name: str, inputs: list[Matrix], choices: list[list[Matrix]]) -> Any:
    functions = [casadi.Function(name, inputs, outputs, {"cse": True}) for outputs in choices]
    return min(functions, key=lambda function: function.n_instructions())


def _jacobians(result: Matrix, variables: Matrix) -> list[Matrix]:
    modes = [{}, {"allow_forward": False}, {"allow_reverse": False}]
    return [casadi.jacobian(result, variables, options) for options in modes]


def jacobian(robot: str, sizes: list[int], numbers: int) -> Any:
    inputs, variables, result = _trace(robot, sizes, numbers)
    choices = [[result, matrix] for matrix in _jacobians(result, variables)]
    return _shortest(f"{robot}_peer", inputs, choices)


def hessian(robot: str, sizes: list[int], numbers: int) -> Any:
    """Only the upper triangle, as solvers ask for."""
    inputs, variables, result = _trace(robot, sizes, numbers)
    seed = SX.sym("seed", result.numel())
    symmetric, gradient = casadi.hessian(casadi.dot(seed, result), variables)
    choices = [[casadi.triu(each)] for each in [symmetric, *_jacobians(gradient, variables)]]
    return _shortest(f"{robot}_peer", [*inputs, seed], choices)
