"""Estimates derivatives from the values along a line, with a bound on each estimate's error."""

import numpy as np
from observe import Subject, direction, weights

# A function can wave faster than a step resolves, so a derivative is wrong only if it is at each.
STEPS = 6e-5, 1.7e-6, 3.1e-8
MARGIN = 4
LARGEST_SPREAD = 0.01
LARGEST_VALUE = 1e5
ULPS = 64
SECOND_ORDER_GRADIENTS = "reverse_over_reverse", "forward_over_reverse", "reverse_over_forward"


def suits_differences(survey):
    """Float32 is too coarse, and one step moves a huge value through whole periods of a sine."""
    return survey.epsilon == np.finfo(np.float64).eps and survey.largest < LARGEST_VALUE


class FiniteDifferences:
    """`largest` is the largest magnitude that the function meets, which bounds its rounding."""

    def __init__(self, subject, largest, step):
        self.subject, self.case, self.largest = subject, subject.case, largest
        self.step, self.slopes = step, {}

    def _at(self, steps):
        case = self.case
        for name in case.wanted:
            moved = case.arguments[name].values + steps * self.step * direction(case, name)
            case = case.with_input(name, values=np.asarray(moved))
        return Subject(self.subject.function, case)

    def _slopes(self, observation):
        """Name: estimate and bound. Where the estimates from the left and from the right disagree,
        as at a kink or a jump, the bound grows by as much, until there is no estimate: NaN."""
        if observation not in self.slopes:
            points = [getattr(self._at(steps), observation)() for steps in range(-2, 3)]
            self.slopes[observation] = found = {}
            for name in [name for name, x in points[0].items() if x.dtype.kind == "f"]:
                line = np.stack([point[name] for point in points])
                far_left, left, middle, right, far_right = line
                near, far = (
                    (right - left) / (2 * self.step),
                    (far_right - far_left) / (4 * self.step),
                )
                from_left = (3 * middle - 4 * left + far_left) / (2 * self.step)
                from_right = (4 * right - 3 * middle - far_right) / (2 * self.step)
                scale = np.abs(line[np.isfinite(line)]).max(initial=self.largest)
                rounding = ULPS * np.finfo(np.float64).eps * scale / self.step
                spread = MARGIN * (np.abs(near - far) + np.abs(from_left - from_right))
                is_resolved = spread <= LARGEST_SPREAD * np.maximum(np.abs(near), 1)
                estimate = np.where(is_resolved & np.isfinite(spread), (4 * near - far) / 3, np.nan)
                found[name] = estimate, np.asarray(spread + rounding)
        return self.slopes[observation]

    def _along_the_line(self, gradients):
        """A gradient gives the slope along the line of the results' weighted sum."""
        slopes, estimate, bound = self._slopes("values"), 0, 0
        for index in self.subject.used(self.subject.values()):
            if f"result {index}" in slopes:
                slope, error = slopes[f"result {index}"]
                seed = weights(self.case.seed, str(index), slope.shape)
                estimate, bound = estimate + (seed * slope).sum(), bound + (abs(seed) * error).sum()
        terms = [gradients[f"gradient of {x}"] * direction(self.case, x) for x in self.case.wanted]
        bound += ULPS * np.finfo(np.float64).eps * sum(np.abs(term).sum() for term in terms)
        found = sum(term.sum() for term in terms)
        return "gradient times a direction", np.asarray(found), np.asarray(estimate), bound

    def estimates(self, check, found):
        """For what a check found: each name, array, estimate and bound."""
        if check in ("gradient", "gradient_with_graph"):
            yield self._along_the_line(found)
            return
        if check == "tangent":
            slopes = {n.replace("result", "tangent"): x for n, x in self._slopes("values").items()}
        elif check == "forward_over_forward":
            slopes = self._slopes("tangent")
        elif check in SECOND_ORDER_GRADIENTS:
            slopes = self._slopes("gradient")
        else:
            return
        for name, (estimate, bound) in slopes.items():
            yield name, found[name], estimate, bound
