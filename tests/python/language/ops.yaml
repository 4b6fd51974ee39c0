
# ---- Differentiated from their expressions ----

- func: trial_softsign(Tensor self) -> Tensor
  elementwise: self / (1 + abs(self))

- func: trial_blend(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  elementwise: gain * self * sin(other) + exp(-other) * max(self, 0.25)

- func: trial_twist(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  elementwise: "conj(self) + gain * exp(other) * abs(other) + (is_complex() ? conj(other) : 0)"
  complex: true

- func: trial_guarded(Tensor self) -> Tensor
  elementwise: "self > 0 ? self * log(self) + sqrt(self) : self == 0 ? 0 : 1 / self"

- func: trial_polar(Tensor radius, Tensor angle) -> (Tensor x, Tensor y)
  elementwise: trial_cartesian(radius, angle)

- func: trial_mode(Tensor self, Tensor? shift=None, str mode="cube") -> Tensor
  elementwise: trial_choose(self, shift, mode)
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], shift: [3], mode: "'tanh'"}

- func: trial_built_ins(Tensor self, Tensor other) -> Tensor
  elementwise: >
    acos(self) + acosh(1 + self) + asin(self) + asinh(self) + atan(self) + atan2(self, other)
    + atanh(self) + ceil(self) + copysign(self, other) + cos(self) + cosh(self) + erf(self)
    + erfc(other) + exp2(self) + expm1(self) + floor(self) + fmod(self + 1, other + 2)
    + hypot(self, other) + lgamma(self) + log10(self) + log1p(self) + log2(self) + pow(self, other)
    + pow(self, 3) + pow(2, self) + sinh(self) + tan(self) + tanh(self) + trunc(self)
    + min(self, other) + (isnan(self) || !isfinite(self) ? 1 : self * (self > epsilon()))
  test:
    domain: [0.1, 0.9]

- func: trial_gated(Tensor self, Tensor other) -> Tensor
  elementwise: self * sigmoid(other) + other.relu() + where(self > 0, pow(self, 2), trial_softsign(other))

- func: trial_masked(Tensor mask, Tensor self, Tensor ignored) -> Tensor
  elementwise: "mask && self < 1 ? self * self : -self"
  dtypes: {mask: bool}

# ---- With entries in entries.yaml ----

- func: trial_sincos(Tensor self) -> (Tensor sine, Tensor cosine)
  elementwise: trial_cartesian(1, M_PI_2 - self)

- func: trial_sumdiff(Tensor self, Tensor other) -> (Tensor, Tensor)
  elementwise: std::make_tuple(self + other, self - other)

- func: trial_affine(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  test:
    samples:
    - {input: [2, 3], weight: [3, 4]}
    - {input: [2, 3], weight: [3, 4], bias: [4]}

- func: trial_ratio(Tensor num, Tensor den) -> Tensor
  elementwise: num / den
  test:
    domain: {den: [0.5, 2]}

- func: trial_cube(Tensor self, Scalar gain=2, float? offset=None) -> Tensor
  elementwise: gain * pow(self + offset.value_or(0), 3)

- func: trial_peak(Tensor self, int dim) -> (Tensor values, Tensor indices)

- func: trial_partial(Tensor self, Tensor other, Tensor forgotten) -> Tensor
  elementwise: self * other + forgotten

- func: trial_pile(Tensor[] tensors, int dim=0) -> Tensor

# ---- Closures ----

- func: trial_hypot(Tensor self, Tensor other) -> Tensor
  elementwise: hypot(self, other)

- func: trial_logistic(Tensor self, float scale=1.5) -> Tensor

- func: trial_logistic.shifted(Tensor self, Tensor shift) -> Tensor

- func: trial_pair(Tensor self, int dim) -> (Tensor total, Tensor squares, Tensor order)

- func: trial_weighted(Tensor[] tensors, Tensor? weight) -> Tensor

- func: trial_halves(Tensor self) -> Tensor[]

- func: trial_twice(Tensor self) -> Tensor
  elementwise: sin(self)

- func: trial_noisy(Tensor self) -> Tensor

# ---- First-order: the slope has a loop, and so no entry can be derived for it ----

- func: _trial_slope(Tensor self) -> Tensor  # derivc: allow missing-formula
  elementwise: trial_exponential_series(self)

- func: trial_series(Tensor self) -> Tensor
  elementwise: trial_exponential_series(self)

- func: trial_series_twice(Tensor self) -> Tensor

# ---- Statements and lists ----

- func: trial_collatz(int start) -> int
- func: trial_first_negative(int[] items) -> int
- func: trial_nested(int n) -> int
- func: trial_swap(int n) -> (int, int)
- func: trial_lists(int[] items) -> (int[], int[], int[], bool)
- func: trial_division(int a, int b) -> (int, int, float)
- func: trial_powers(int a, int b) -> (float, float, int)
- func: trial_optional(int? a, float? b, str? name) -> float
- func: trial_fill_rows(Tensor self) -> Tensor
- func: trial_quoting(Tensor default, int in, Scalar scope=1, str mode="*/ \"??/") -> Tensor
  test:
    samples:
    - {default: [2], in: 2}
