# The ops: a schema and one implementation each. docs/spec.md describes the format.
# An op with neither `elementwise` nor `dispatch` is the function of that name in runtime/ops/*/*.dv.

# ---- Arithmetic ----

- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: add
  elementwise: self + alpha * other
  promote: common
  complex: true
  linear_in: [[self, other]]

- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: self + alpha * other
  promote: common
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: sub
  elementwise: self - alpha * other
  promote: common
  dtypes: [floating, integer, complex]
  complex: true
  linear_in: [[self, other]]

- func: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: self - alpha * other
  promote: common
  dtypes: [floating, integer, complex]
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: other - alpha * self
  promote: common
  dtypes: [floating, integer, complex]
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: mul
  elementwise: self * other
  promote: common
  complex: true
  linear_in: [self, other]

- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self * other
  promote: common
  complex: true
  linear_in: [self, other]
  test:
    samples:
    - {self: [2, 3], other: -1.5}

- func: div.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: div
  elementwise: self / other
  complex: true
  linear_in: [self]
  test:
    domain: {other: [0.5, 2]}

- func: div.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self / other
  complex: true
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], other: -1.5}

- func: neg(Tensor self) -> Tensor
  elementwise: -self
  promote: common
  dtypes: [floating, integer, complex]
  complex: true
  linear_in: [self]

- func: reciprocal(Tensor self) -> Tensor
  elementwise: 1 / self
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: abs(Tensor self) -> Tensor
  elementwise: abs(self)
  promote: common
  dtypes: [floating, integer, complex]
  complex: to_real
  linear_in: []

- func: sgn(Tensor self) -> Tensor
  elementwise: unit_direction(self)
  promote: common
  dtypes: [floating, integer, bool, complex]
  complex: true
  linear_in: []

# ---- Complex numbers ----

- func: view_as_real(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_view_as_real_cpu}
  batching: trailing
  dtypes: complex

- func: view_as_complex(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_view_as_complex_cpu}
  batching: {kind: trailing, rank: 1}
  dtypes: floating
  linear_in: [self]
  test:
    samples:
    - {self: [3, 2]}

- func: real(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: imag(Tensor(a) self) -> Tensor(a)
  dtypes: complex
  linear_in: [self]

- func: complex(Tensor real, Tensor imag) -> Tensor
  dispatch: {CPU: dv_complex_cpu}
  batching: broadcast
  dtypes: floating
  test:
    samples:
    - {real: [2, 1], imag: [3]}

- func: polar(Tensor abs, Tensor angle) -> Tensor
  dtypes: floating

- func: angle(Tensor self) -> Tensor
  elementwise: phase(self)
  complex: to_real
  linear_in: []

- func: isreal(Tensor self) -> Tensor
  elementwise: imag(self) == 0
  promote: bool
  complex: true

- func: conj(Tensor(a) self) -> Tensor(a)
  sparse: true
  linear_in: [self]

- func: _conj(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: resolve_conj(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: resolve_neg(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: conj_physical(Tensor self) -> Tensor
  elementwise: conj(self)
  promote: common
  complex: true
  linear_in: [self]

# ---- Powers, exponentials and trigonometry ----

- func: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  c_name: pow
  elementwise: power(self, exponent)
  promote: common
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]
    samples:
    - {self: [2, 3], exponent: 0}
    - {self: [2, 3], exponent: 2}
    - {self: [2, 3], exponent: 3}
    - {self: [2, 3], exponent: 0.5}
    - {self: [2, 3], exponent: -1.7}

- func: sqrt(Tensor self) -> Tensor
  elementwise: sqrt(self)
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: exp(Tensor self) -> Tensor
  elementwise: exp(self)
  complex: true
  linear_in: []

- func: log(Tensor self) -> Tensor
  elementwise: log(self)
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: sin(Tensor self) -> Tensor
  elementwise: sin(self)
  complex: true
  linear_in: []

- func: cos(Tensor self) -> Tensor
  elementwise: cos(self)
  complex: true
  linear_in: []

- func: tanh(Tensor self) -> Tensor
  elementwise: tanh(self)
  complex: true
  linear_in: []

# The slope of tanh. An op of its own, so that the `abs` inside it is never differentiated.
- func: _sech_squared(Tensor self) -> Tensor
  elementwise: squared_hyperbolic_secant(self)
  complex: true
  is: smooth

# ---- Activations ----

- func: relu(Tensor self) -> Tensor
  elementwise: "self < 0 ? 0 : self"
  promote: common
  dtypes: [floating, integer]
  linear_in: []

- func: sigmoid(Tensor self) -> Tensor
  elementwise: logistic(self)
  complex: true
  linear_in: []
  is: smooth

- func: _sigmoid_slope(Tensor self) -> Tensor
  elementwise: logistic_slope(self)
  complex: true
  is: smooth

- func: _sigmoid_slope_root(Tensor self) -> Tensor
  elementwise: exp(-0.5 * abs(self)) / (1 + exp(-abs(self)))

# ---- Compound arithmetic ----

- func: rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: rsub
  elementwise: other - alpha * self
  promote: common
  dtypes: [floating, integer, complex]
  complex: true
  linear_in: [[self, other]]

- func: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  elementwise: self + value * tensor1 * tensor2
  promote: common
  complex: true
  linear_in: [[self, tensor1], [self, tensor2]]

- func: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  elementwise: self + value * (tensor1 / tensor2)
  complex: true
  test:
    domain: {tensor2: [0.5, 2]}

- func: lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
  elementwise: interpolate(self, end, weight)
  dtypes: [floating, complex]
  complex: true
  test:
    samples:
    - {self: [2, 3], end: [3], weight: 0.3}
    - {self: [2, 3], end: [2, 3], weight: 1.5}

- func: lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
  c_name: lerp
  elementwise: interpolate(self, end, weight)
  dtypes: [floating, complex]
  complex: true

- func: positive(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: subtract.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: subtract
  linear_in: [[self, other]]

- func: subtract.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  linear_in: []

- func: multiply.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: multiply
  linear_in: [self, other]

- func: multiply.Scalar(Tensor self, Scalar other) -> Tensor
  linear_in: [self]

- func: divide.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: divide
  linear_in: [self]
  test:
    domain: {other: [0.5, 2]}

- func: true_divide.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: true_divide
  linear_in: [self]
  test:
    domain: {other: [0.5, 2]}

- func: divide.Scalar(Tensor self, Scalar other) -> Tensor
  linear_in: [self]

- func: true_divide.Scalar(Tensor self, Scalar other) -> Tensor
  linear_in: [self]

- func: divide.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  c_name: divide_mode
  test:
    domain: {other: [0.5, 2]}
    samples:
    - {self: [2, 3], other: [3], rounding_mode: None}

- func: divide.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  test:
    samples:
    - {self: [2, 3], other: 0.7, rounding_mode: "'floor'"}

# ---- More powers and logarithms ----

- func: square(Tensor self) -> Tensor
  linear_in: []

- func: rsqrt(Tensor self) -> Tensor
  elementwise: 1 / sqrt(self)
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  c_name: pow_tensor
  elementwise: pow(self, exponent)
  promote: common
  complex: true
  linear_in: []
  test:
    domain: {self: [0.5, 2]}

- func: pow.Scalar(Scalar self, Tensor exponent) -> Tensor
  c_name: pow_scalar_self
  elementwise: pow(self, exponent)
  promote: common
  complex: true
  linear_in: []
  test:
    samples:
    - {self: 2.5, exponent: [2, 3]}

- func: exp2(Tensor self) -> Tensor
  elementwise: exp2(self)
  complex: true
  linear_in: []

- func: expm1(Tensor self) -> Tensor
  elementwise: expm1(self)
  complex: true
  linear_in: []

- func: log2(Tensor self) -> Tensor
  elementwise: log2(self)
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: log10(Tensor self) -> Tensor
  elementwise: log10(self)
  complex: true
  linear_in: []
  test:
    domain: [0.5, 2]

- func: log1p(Tensor self) -> Tensor
  elementwise: log1p(self)
  complex: true
  linear_in: []
  test:
    domain: [-0.5, 2]

# A difference in which equal infinities are a tie, like any other equals.
- func: _excess(Tensor self, Tensor other) -> Tensor
  elementwise: excess(self, other)
  complex: true

# In these three, 0 times anything is 0, and so is 0 over anything.
- func: _strong_product(Tensor self, Tensor other) -> Tensor
  linear_in: [self, other]
  elementwise: strong_product(self, other)
  complex: true

- func: _strong_quotient(Tensor self, Tensor other) -> Tensor
  linear_in: [self]
  elementwise: strong_quotient(self, other)
  complex: true
  test:
    domain: {other: [0.5, 2]}

- func: _strong_matmul(Tensor self, Tensor other) -> Tensor
  linear_in: [self, other]
  batching: {kind: broadcast, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [2, 2, 3], other: [3, 2]}
    - {self: [2, 3], other: [2, 3, 1]}

- func: logaddexp(Tensor self, Tensor other) -> Tensor
  elementwise: log_of_sum(self, other)
  complex: true

- func: logaddexp2(Tensor self, Tensor other) -> Tensor
  elementwise: max(self, other) + M_LOG2E * log1p(exp2(-abs(excess(self, other))))

- func: logit(Tensor self, float? eps=None) -> Tensor
  elementwise: log_odds(self, eps)
  linear_in: []
  test:
    domain: [0.1, 0.9]
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], eps: 0.3}

- func: xlogy.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: xlogy
  elementwise: weighted_logarithm(self, other, log(other))
  test:
    domain: {other: [0.5, 2]}

- func: xlogy.Scalar_Self(Scalar self, Tensor other) -> Tensor
  test:
    domain: [0.5, 2]
    samples:
    - {self: 1.5, other: [2, 3]}

- func: xlogy.Scalar_Other(Tensor self, Scalar other) -> Tensor
  c_name: xlogy_scalar
  test:
    samples:
    - {self: [2, 3], other: 1.5}

- func: special_xlog1py(Tensor self, Tensor other) -> Tensor
  elementwise: weighted_logarithm(self, other, log1p(other))
  test:
    domain: {other: [-0.5, 2]}

- func: special_xlog1py.self_scalar(Scalar self, Tensor other) -> Tensor
  c_name: special_xlog1py_scalar_self
  test:
    domain: [-0.5, 2]
    samples:
    - {self: 1.5, other: [2, 3]}

- func: special_xlog1py.other_scalar(Tensor self, Scalar other) -> Tensor
  c_name: special_xlog1py_scalar
  test:
    samples:
    - {self: [2, 3], other: 1.5}

- func: special_entr(Tensor self) -> Tensor
  elementwise: "self < 0 ? -INFINITY : weighted_logarithm(self, self, -log(self))"
  test:
    domain: [0.5, 2]

- func: _entropy_slope(Tensor self) -> Tensor
  elementwise: -1 - log(self)
  test:
    domain: [0.5, 2]

# In double precision, for an op that only wants more digits. Stand-alone float32 code goes without.
- func: _widened(Tensor(a) self) -> Tensor(a)

- func: float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  c_name: float_power_tensor
  test:
    domain: {self: [0.5, 2]}

- func: float_power.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  c_name: float_power
  test:
    domain: [0.5, 2]

- func: float_power.Scalar(Scalar self, Tensor exponent) -> Tensor
  c_name: float_power_scalar_self
  test:
    samples:
    - {self: 1.5, exponent: [2, 3]}

# Exact, also where the power alone would leave the range.
- func: _times_power_of_two(Tensor self, Tensor exponent) -> Tensor
  dispatch: {CPU: dv_times_power_of_two_cpu}
  reference: times_power_of_two_reference
  batching: broadcast
  dtypes: {self: floating, exponent: [integer, bool]}
  test:
    samples:
    - {self: [2, 3], exponent: "randint(-3, 4, [2, 1, 3])"}

- func: ldexp.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: ldexp
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], other: [3]}
    - {self: [2, 3], other: "randint(-3, 4, [3])"}

- func: frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
  c_name: frexp
  dispatch: {CPU: dv_frexp_cpu}
  reference: frexp_reference
  batching: trailing
  dtypes: floating
  contiguous: true

- func: nextafter(Tensor self, Tensor other) -> Tensor
  dispatch: {CPU: dv_nextafter_cpu}
  batching: broadcast
  test:
    samples:
    - {self: [2, 3], other: [3]}

# ---- More trigonometry ----

- func: tan(Tensor self) -> Tensor
  elementwise: tan(self)
  complex: true
  linear_in: []
  test:
    domain: [-1, 1]

- func: asin(Tensor self) -> Tensor
  elementwise: asin(self)
  complex: true
  linear_in: []
  test:
    domain: [-0.8, 0.8]

- func: acos(Tensor self) -> Tensor
  elementwise: acos(self)
  complex: true
  linear_in: []
  test:
    domain: [-0.8, 0.8]

- func: atan(Tensor self) -> Tensor
  elementwise: atan(self)
  complex: true
  linear_in: []

- func: sinh(Tensor self) -> Tensor
  elementwise: sinh(self)
  complex: true
  linear_in: []

- func: cosh(Tensor self) -> Tensor
  elementwise: cosh(self)
  complex: true
  linear_in: []

- func: asinh(Tensor self) -> Tensor
  elementwise: asinh(self)
  complex: true
  linear_in: []

- func: acosh(Tensor self) -> Tensor
  elementwise: acosh(self)
  complex: true
  linear_in: []
  test:
    domain: [1.2, 3]

- func: atanh(Tensor self) -> Tensor
  elementwise: atanh(self)
  complex: true
  linear_in: []
  test:
    domain: [-0.8, 0.8]

# These are factored, because 1 - x * x cancels near 1 and -1. They are ops of their own, because
# the derivative of the factors cancels near 0.
- func: _one_minus_square(Tensor self) -> Tensor
  elementwise: (1 - self) * (1 + self)
  complex: true

- func: _cosine_of_arcsine(Tensor self) -> Tensor
  elementwise: cosine_of_arcsine(self)
  complex: true
  test:
    domain: [-0.8, 0.8]

- func: _sinh_of_acosh(Tensor self) -> Tensor
  elementwise: sqrt(self - 1) * sqrt(plus_one(self))
  complex: true
  test:
    domain: [1.2, 3]

- func: atan2(Tensor self, Tensor other) -> Tensor
  elementwise: atan2(self, other)
  linear_in: []

- func: hypot(Tensor self, Tensor other) -> Tensor
  elementwise: hypot(self, other)
  linear_in: []

# The slope of hypot in its first argument.
- func: _direction_cosine(Tensor self, Tensor other) -> Tensor
  elementwise: direction_cosine(self, other)

- func: sinc(Tensor self) -> Tensor
  elementwise: sinc_derivative(self, 0)
  complex: true
  linear_in: []

- func: _sinc_derivative(Tensor self, int order) -> Tensor
  elementwise: sinc_derivative(self, order)
  complex: true
  test:
    samples:
    - {self: [4, 3], order: 1}
    - {self: [4, 3], order: 2}

- func: deg2rad(Tensor self) -> Tensor
  elementwise: self * (M_PI / 180)
  linear_in: [self]

- func: rad2deg(Tensor self) -> Tensor
  elementwise: self * (180 / M_PI)
  linear_in: [self]

# ---- Special functions ----

- func: erf(Tensor self) -> Tensor
  elementwise: erf(self)
  linear_in: []

- func: erfc(Tensor self) -> Tensor
  elementwise: erfc(self)
  linear_in: []

- func: _gaussian(Tensor self) -> Tensor
  elementwise: exp(-self * self)

- func: erfinv(Tensor self) -> Tensor
  elementwise: inverse_error_function(self)
  linear_in: []
  test:
    domain: [-0.9, 0.9]

- func: lgamma(Tensor self) -> Tensor
  elementwise: lgamma(self)
  linear_in: []
  test:
    domain: [0.5, 4]

- func: digamma(Tensor self) -> Tensor
  elementwise: digamma_function(self)
  linear_in: []
  test:
    domain: [0.5, 4]

- func: polygamma(int n, Tensor self) -> Tensor
  elementwise: polygamma_function(n, self)
  test:
    domain: [0.5, 4]
    samples:
    - {n: 0, self: [2, 3]}
    - {n: 2, self: [2, 3]}

- func: mvlgamma(Tensor self, int p) -> Tensor
  test:
    domain: [1.5, 4]
    samples:
    - {self: [2, 3], p: 3}

- func: special_polygamma(int n, Tensor self) -> Tensor
  test:
    domain: [0.5, 4]
    samples:
    - {n: 1, self: [2, 3]}

# The modified Bessel function of the first kind, and that times exp(-|self|).
- func: _bessel(Tensor self, int order) -> Tensor
  elementwise: bessel_function(self, order)
  test:
    samples:
    - {self: [2, 3], order: 2}

- func: _scaled_bessel(Tensor self, int order) -> Tensor
  elementwise: scaled_bessel_function(self, order)
  test:
    domain: [-40, 40]
    samples:
    - {self: [4, 3], order: 1}

- func: i0(Tensor self) -> Tensor
  linear_in: []

- func: special_i0(Tensor self) -> Tensor
  linear_in: []

- func: special_i0e(Tensor self) -> Tensor
  linear_in: []

- func: special_i1(Tensor self) -> Tensor
  linear_in: []

- func: special_i1e(Tensor self) -> Tensor
  linear_in: []

- func: _erfcx_derivative(Tensor self, int order) -> Tensor
  elementwise: scaled_tail_derivative(self, order)
  test:
    domain: [-1, 6]
    samples:
    - {self: [4, 3], order: 1}

- func: special_erfcx(Tensor self) -> Tensor
  linear_in: []

- func: special_ndtr(Tensor self) -> Tensor
  elementwise: normal_probability(self)
  linear_in: []

- func: special_log_ndtr(Tensor self) -> Tensor
  elementwise: log_normal_probability(self)
  linear_in: []
  test:
    domain: [-8, 4]

- func: special_ndtri(Tensor self) -> Tensor
  elementwise: normal_quantile(self)
  linear_in: []
  test:
    domain: [0.03, 0.97]

# The density of the gamma distribution with shape `self`, at `other`.
- func: _gamma_density(Tensor self, Tensor other) -> Tensor
  elementwise: gamma_density(self, other)
  test:
    domain: [0.5, 4]

- func: igamma(Tensor self, Tensor other) -> Tensor
  elementwise: incomplete_gamma(self, other, false)
  linear_in: []
  test:
    domain: [0.5, 4]

- func: igammac(Tensor self, Tensor other) -> Tensor
  elementwise: incomplete_gamma(self, other, true)
  linear_in: []
  test:
    domain: [0.5, 4]

# ---- Rounding and remainders ----

- func: floor(Tensor self) -> Tensor
  elementwise: floor(self)
  promote: common
  dtypes: [floating, integer]
  linear_in: []

- func: ceil(Tensor self) -> Tensor
  elementwise: ceil(self)
  promote: common
  dtypes: [floating, integer]
  linear_in: []

- func: trunc(Tensor self) -> Tensor
  elementwise: trunc(self)
  promote: common
  dtypes: [floating, integer]
  linear_in: []

- func: round(Tensor self) -> Tensor
  elementwise: round(self)
  promote: common
  dtypes: [floating, integer]
  linear_in: []

- func: round.decimals(Tensor self, *, int decimals) -> Tensor
  elementwise: round_to_decimals(self, decimals)
  dtypes: floating
  linear_in: []
  test:
    samples:
    - {self: [2, 3], decimals: 1}

- func: frac(Tensor self) -> Tensor
  elementwise: self - trunc(self)
  dtypes: floating
  linear_in: []

- func: floor_divide(Tensor self, Tensor other) -> Tensor
  elementwise: floored_quotient(self, other)
  promote: common
  dtypes: [floating, integer]
  test:
    domain: {other: [0.5, 2]}

- func: floor_divide.Scalar(Tensor self, Scalar other) -> Tensor
  test:
    samples:
    - {self: [2, 3], other: 0.7}

- func: _trunc_divide(Tensor self, Tensor other) -> Tensor
  elementwise: trunc(self / checked_divisor(other))
  promote: common
  dtypes: [floating, integer]
  test:
    domain: {other: [0.5, 2]}

- func: div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor
  c_name: div_mode
  linear_in: [self]
  test:
    domain: {other: [0.5, 2]}
    samples:
    - {self: [2, 3], other: [3], rounding_mode: None}
    - {self: [2, 3], other: [3], rounding_mode: "'floor'"}

- func: div.Scalar_mode(Tensor self, Scalar other, *, str? rounding_mode) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], other: 0.7, rounding_mode: "'trunc'"}

- func: fmod.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: fmod
  elementwise: fmod(self, checked_divisor(other))
  promote: common
  dtypes: [floating, integer]
  test:
    domain: {other: [0.5, 2]}

- func: fmod.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: fmod(self, checked_divisor(other))
  promote: common
  dtypes: [floating, integer]
  test:
    samples:
    - {self: [2, 3], other: 0.7}

- func: remainder.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: remainder
  elementwise: floored_remainder(self, other)
  promote: common
  dtypes: [floating, integer]
  test:
    domain: {other: [0.5, 2]}

- func: remainder.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: floored_remainder(self, other)
  promote: common
  dtypes: [floating, integer]
  test:
    samples:
    - {self: [2, 3], other: -0.7}

- func: remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
  c_name: remainder_scalar_self
  test:
    domain: [0.5, 2]
    samples:
    - {self: 2.5, other: [2, 3]}

# The gradient passes straight through the rounding, so finite differences agree only on a fine grid.
- func: fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min, int quant_max) -> Tensor
  dtypes: floating
  test:
    samples:
    - {self: [4, 3], scale: 2.0 ** -50, zero_point: 3, quant_min: -2 ** 50, quant_max: 2 ** 50}

# ---- Signs and classes of numbers ----

- func: sign(Tensor self) -> Tensor
  elementwise: sgn(self)
  promote: common
  dtypes: [floating, integer, bool]
  linear_in: []

- func: signbit(Tensor self) -> Tensor
  elementwise: copysign(1.0, self) < 0
  promote: bool

- func: copysign.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: copysign
  elementwise: copysign(self, other)

- func: copysign.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: copysign(self, other)
  test:
    samples:
    - {self: [2, 3], other: -1}

- func: isnan(Tensor self) -> Tensor
  elementwise: isnan(self)
  promote: bool
  complex: true

- func: isinf(Tensor self) -> Tensor
  elementwise: isinf(self)
  promote: bool
  complex: true

- func: isfinite(Tensor self) -> Tensor
  elementwise: isfinite(self)
  promote: bool
  complex: true

- func: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  elementwise: parts_made_finite(self, nan, posinf, neginf)
  promote: common
  complex: true

# ---- Bounds and masks ----

- func: maximum(Tensor self, Tensor other) -> Tensor
  elementwise: max(self, other)
  promote: common
  linear_in: []

- func: minimum(Tensor self, Tensor other) -> Tensor
  elementwise: min(self, other)
  promote: common
  linear_in: []

- func: fmax(Tensor self, Tensor other) -> Tensor
  elementwise: "self > other || isnan(other) ? self : other"
  promote: common

- func: fmin(Tensor self, Tensor other) -> Tensor
  elementwise: "self < other || isnan(other) ? self : other"
  promote: common

- func: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  elementwise: clamped(self, min, max)
  promote: common
  linear_in: []
  test:
    samples:
    - {self: [4, 3], min: -1, max: 0.5}
    - {self: [2, 3], max: 0.5}

- func: _pinned(Tensor self, Tensor min, Tensor max) -> Tensor
  elementwise: "self == min && min == max ? min : self"
  promote: common

- func: clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  linear_in: []
  test:
    samples:
    - {self: [4, 3], min: [3], max: [4, 1]}
    - {self: [3], min: None, max: [2, 3]}

- func: clamp_min(Tensor self, Scalar min) -> Tensor
  elementwise: max(self, min)
  promote: common
  linear_in: []
  test:
    samples:
    - {self: [2, 3], min: 0.5}

- func: clamp_min.Tensor(Tensor self, Tensor min) -> Tensor
  linear_in: []

- func: clamp_max(Tensor self, Scalar max) -> Tensor
  elementwise: min(self, max)
  promote: common
  linear_in: []
  test:
    samples:
    - {self: [2, 3], max: 0.5}

- func: clamp_max.Tensor(Tensor self, Tensor max) -> Tensor
  linear_in: []

- func: masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
  c_name: masked_fill
  batching: broadcast
  complex: true
  linear_in: [[self, value]]
  test:
    samples:
    - {self: [2, 3], mask: "rand([3]) < 0.5", value: 1.5}

- func: masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
  batching: broadcast
  test:
    samples:
    - {self: [3], mask: "rand([4, 3]) < 0.5", value: []}

- func: clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  linear_in: []
  test:
    samples:
    - {self: [4, 3], min: -1, max: 0.5}

- func: clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor
  linear_in: []
  test:
    samples:
    - {self: [4, 3], min: [3], max: None}

# ---- More activations ----

- func: threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
  elementwise: "self <= threshold ? value : self"
  promote: first
  test:
    samples:
    - {self: [2, 3], threshold: 0.5, value: -3}

- func: leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
  elementwise: "self > 0 ? self : self * negative_slope"
  dtypes: floating

- func: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  elementwise: clamped(self, min_val, max_val)
  promote: first
  dtypes: [floating, integer]

- func: relu6(Tensor self) -> Tensor
  test:
    domain: [-2, 8]

- func: hardsigmoid(Tensor self) -> Tensor
  elementwise: hard_gate(self)
  dtypes: floating
  test:
    domain: [-5, 5]

- func: hardswish(Tensor self) -> Tensor
  elementwise: gated(self, hard_gate(self))
  dtypes: floating
  test:
    domain: [-5, 5]

- func: hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  elementwise: "abs(self) <= lambd ? 0 : self"
  dtypes: floating

- func: softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  elementwise: shrunk(self, lambd)
  dtypes: floating

- func: elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  elementwise: "self > 0 ? scale * self : alpha * scale * expm1(self * input_scale)"
  dtypes: floating

- func: celu(Tensor self, Scalar alpha=1.0) -> Tensor

- func: selu(Tensor self) -> Tensor

- func: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  elementwise: scaled_soft_ramp(self, beta, threshold)
  dtypes: floating
  linear_in: []

- func: log_sigmoid(Tensor self) -> Tensor
  elementwise: -soft_ramp(-self)
  dtypes: floating

- func: silu(Tensor self) -> Tensor
  elementwise: gated(self, logistic(self))
  dtypes: [floating, complex]
  complex: true
  linear_in: []

- func: mish(Tensor self) -> Tensor
  elementwise: gated(self, tanh(soft_ramp(self)))
  dtypes: floating

- func: gelu(Tensor self, *, str approximate='none') -> Tensor
  elementwise: gated(self, gelu_gate(self, approximate))
  dtypes: floating
  linear_in: []
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], approximate: "'tanh'"}

- func: log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)

# ---- Comparisons and logic ----

- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: eq
  elementwise: self == other
  promote: bool
  complex: true

- func: eq.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self == other
  promote: bool
  complex: true

- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: ne
  elementwise: self != other
  promote: bool
  complex: true

- func: ne.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self != other
  promote: bool
  complex: true

- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: lt
  elementwise: self < other
  promote: bool
  linear_in: []

- func: lt.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self < other
  promote: bool
  linear_in: []

- func: le.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: le
  elementwise: self <= other
  promote: bool
  linear_in: []

- func: le.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self <= other
  promote: bool
  linear_in: []

- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: gt
  elementwise: self > other
  promote: bool
  linear_in: []

- func: gt.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self > other
  promote: bool
  linear_in: []

- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: ge
  elementwise: self >= other
  promote: bool
  linear_in: []

- func: ge.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self >= other
  promote: bool
  linear_in: []

- func: logical_and(Tensor self, Tensor other) -> Tensor
  elementwise: self != 0 && other != 0
  promote: bool
  complex: true

- func: logical_or(Tensor self, Tensor other) -> Tensor
  elementwise: self != 0 || other != 0
  promote: bool
  complex: true

- func: logical_xor(Tensor self, Tensor other) -> Tensor
  elementwise: (self != 0) != (other != 0)
  promote: bool
  complex: true

- func: logical_not(Tensor self) -> Tensor
  elementwise: self == 0
  promote: bool
  complex: true

- func: bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: bitwise_and
  elementwise: self & other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self & other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: bitwise_or
  elementwise: self | other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_or.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self | other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: bitwise_xor
  elementwise: self ^ other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_xor.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self ^ other
  promote: common
  dtypes: [integer, bool]

- func: bitwise_not(Tensor self) -> Tensor
  dtypes: [integer, bool]

- func: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  c_name: where
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {condition: "rand([2, 3]) < 0.5", self: [2, 3], other: [2, 3]}
    - {condition: "rand([4, 3]) < 0.5", self: [4, 1], other: []}

- func: where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  c_name: where_scalar_self
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {condition: "rand([4, 3]) < 0.5", self: 1.5, other: [3]}

- func: where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  c_name: where_scalar_other
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  complex: true
  linear_in: [[self, other]]
  test:
    samples:
    - {condition: "rand([4, 3]) < 0.5", self: [3], other: 1.5}

- func: where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  complex: true
  linear_in: [[self, other]]

# ---- Creation ----

- func: full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_full_cpu}
  linear_in: [fill_value]

- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  is: zero

- func: ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  linear_in: [s]

- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  fill: fill_value
  test:
    samples:
    - {self: [2, 3], fill_value: 1.5}

- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  fill: 0

- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  fill: 1

- func: new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  linear_in: [fill_value]
  test:
    samples:
    - {self: [2, 3], size: [4], fill_value: 1.5}

- func: new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  is: zero
  test:
    samples:
    - {self: [2, 3], size: [4]}

- func: new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  linear_in: []
  test:
    samples:
    - {self: [2, 3], size: [4]}

- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  sized_by: [end]

- func: arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  sized_by: [start, end]

- func: arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  sized_by: [start, end, step]
  dispatch: {CPU: dv_arange_cpu}

- func: eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_eye_cpu}
  reference: eye_reference

- func: linspace(Scalar start, Scalar end, int steps, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

# ---- Random numbers ----

- func: rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_rand_cpu}
  is: random

- func: randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randn_cpu}
  is: random

- func: rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randint_cpu}
  is: random

- func: randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randperm_cpu}
  is: random

- func: uniform(Tensor self, float from=0, float to=1, *, Generator? generator=None) -> Tensor
  dispatch: {CPU: dv_uniform_cpu}
  is: random

- func: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  is: random

- func: bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
  is: random

- func: normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  c_name: normal
  is: random

- func: normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  is: random

- func: normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  is: random

- func: normal.float_float(float mean, float std, SymInt[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
  is: random
  dtypes: floating

# ---- Copies ----

- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  dispatch: {CPU: dv_clone_cpu}
  batching: trailing
  is: copy

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  is: copy

- func: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  dispatch: {CPU: dv_to_copy_cpu}
  batching: trailing
  is: copy

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  sparse: true
  c_name: to
  is: copy
  test:
    samples:
    - {self: [2, 3], dtype: torch.float64}
    - {self: [2, 3], dtype: torch.float64, copy: True}

- func: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  elementwise: src
  promote: first
  complex: true
  test:
    samples:
    - {self: [2, 3], src: [2, 3]}
    - {self: [2, 3], src: [3]}

- func: fill.Scalar(Tensor self, Scalar value) -> Tensor
  c_name: fill
  elementwise: value
  promote: first
  complex: true
  linear_in: [value]
  metadata_only: [self]
  test:
    samples:
    - {self: [2, 3], value: 1.5}

- func: zero(Tensor self) -> Tensor
  is: zero

- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  dispatch: {CPU: dv_cat_cpu}
  batching: along
  test:
    samples:
    - {tensors: [[2, 3], [1, 3]]}
    - {tensors: [[2, 1], [0], [2, 0], [2, 2]], dim: -1}

- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  batching: insert
  test:
    samples:
    - {tensors: [[2, 3], [2, 3]], dim: -1}
    - {tensors: [[], [], []]}

- func: type_as(Tensor self, Tensor other) -> Tensor
  linear_in: [self]

- func: concat(Tensor[] tensors, int dim=0) -> Tensor
  linear_in: [tensors]
  test:
    samples:
    - {tensors: [[2, 3], [2, 1]], dim: -1}

- func: concatenate(Tensor[] tensors, int dim=0) -> Tensor
  linear_in: [tensors]
  test:
    samples:
    - {tensors: [[2, 3], [2, 1]], dim: -1}

# These two state no facts, so that no call of them is merged or moved.
- func: item(Tensor self) -> Scalar
  c_name: item_scalar
  dispatch: {CPU: dv_item_scalar_cpu}

- func: is_nonzero(Tensor self) -> bool
  dispatch: {CPU: dv_is_nonzero_cpu}

# A copy of `self`, or an error with the words of `problem` unless `holds` is true everywhere. Unlike a
# branch on a tensor's value, this works under vmap.
- func: _checked(Tensor self, Tensor holds, str problem) -> Tensor
  batching: broadcast
  dtypes: {holds: bool}
  test:
    samples:
    - {self: [2, 3], holds: "arange(3) >= 0", problem: "''"}

- func: hstack(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[2], []]}
    - {tensors: [[2, 1], [2, 3]]}

- func: vstack(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[3], [2, 3]]}

- func: row_stack(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[3], [2, 3]]}

- func: dstack(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[2, 3], [2, 3, 2]]}

- func: column_stack(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[2], [2, 3]]}

- func: cartesian_prod(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[2], [3]]}

- func: combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor
  test:
    samples:
    - {self: [4]}
    - {self: [2], r: 3, with_replacement: True}

# ---- Views ----

- func: alias(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_alias_cpu}
  reference: alias_reference
  batching: trailing
  is: copy

- func: detach(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_detach_cpu}
  reference: alias_reference
  batching: trailing
  is: copy

- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  dispatch: {CPU: dv_view_cpu}
  reference: view_reference
  batching: {kind: trailing, shape: size}
  complex: true
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], size: [-1, 1, 3]}

- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
  dispatch: {CompositeImplicitAutograd: dv_reshape_composite}
  reference: reshape_reference
  calls: [view]
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], shape: [3, -1]}

- func: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  dispatch: {CPU: dv_expand_cpu}
  reference: expand_reference
  batching: {kind: broadcast, shape: size}
  is: broadcast
  test:
    samples:
    - {self: [3, 1], size: [2, -1, 2]}
    - {self: [1], size: [0]}

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  dispatch: {CPU: dv_permute_cpu}
  reference: permute_reference
  batching: {kind: permute, dims: dims}
  test:
    samples:
    - {self: [2, 3, 2], dims: [1, -1, 0]}

- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  c_name: transpose
  dispatch: {CPU: dv_transpose_cpu}
  reference: transpose_reference
  batching: {kind: along, dims: [dim0, dim1]}
  test:
    samples:
    - {self: [2, 3, 2], dim0: 0, dim1: -1}

- func: t(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_t_cpu}
  reference: t_reference
  batching: transpose

- func: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  c_name: squeeze
  dispatch: {CPU: dv_squeeze_cpu}
  reference: squeeze_dim_reference
  batching: along
  test:
    samples:
    - {self: [2, 1, 3], dim: -2}
    - {self: [2, 3], dim: 0}
    - {self: [], dim: 0}

- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  dispatch: {CPU: dv_unsqueeze_cpu}
  reference: unsqueeze_reference
  batching: insert
  test:
    samples:
    - {self: [2, 3], dim: -2}

- func: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
  c_name: select
  dispatch: {CPU: dv_select_cpu}
  reference: select_reference
  batching: along
  test:
    samples:
    - {self: [2, 3], dim: 1, index: -2}

- func: select_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt index) -> Tensor
  dispatch: {CPU: dv_select_backward_cpu}
  reference: select_backward_reference
  batching: {kind: along, shape: input_sizes}
  test:
    samples:
    - {grad_output: [2], input_sizes: [2, 3], dim: 1, index: -2}

- func: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  c_name: slice
  dispatch: {CPU: dv_slice_cpu}
  reference: slice_reference
  batching: along
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 6], dim: -1, start: 1, end: -1, step: 2}
    - {self: [3], start: 2, end: 1}

- func: slice_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt start, SymInt end, SymInt step) -> Tensor
  dispatch: {CPU: dv_slice_backward_cpu}
  reference: slice_backward_reference
  batching: {kind: along, shape: input_sizes}
  test:
    samples:
    - {grad_output: [2, 2], input_sizes: [2, 6], dim: 1, start: 1, end: -1, step: 2}

- func: narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
  linear_in: [self]
  test:
    samples:
    - {self: [2, 4], dim: 1, start: -3, length: 2}

- func: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  c_name: split
  dispatch: {CPU: dv_split_cpu}
  reference: split_reference
  batching: along
  test:
    samples:
    - {self: [2, 5], split_size: 2, dim: -1}

- func: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  dispatch: {CPU: dv_split_with_sizes_cpu}
  reference: split_with_sizes_reference
  batching: along
  test:
    samples:
    - {self: [4, 2], split_sizes: [1, 0, 3]}

- func: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  c_name: unbind
  dispatch: {CPU: dv_unbind_cpu}
  batching: along

- func: squeeze(Tensor(a) self) -> Tensor(a)
  c_name: squeeze_all
  dispatch: {CPU: dv_squeeze_all_cpu}
  reference: squeeze_reference
  batching: {kind: whole, as: squeeze.dims}
  test:
    samples:
    - {self: [1, 2, 1]}

- func: squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
  dispatch: {CPU: dv_squeeze_dims_cpu}
  reference: squeeze_dims_reference
  batching: along
  test:
    samples:
    - {self: [1, 2, 1], dim: [-1, 1]}

- func: view_as(Tensor(a) self, Tensor other) -> Tensor(a)
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], other: [6]}

- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  linear_in: [self]
  test:
    samples:
    - {self: [3], other: [2, 3]}

- func: broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)
  linear_in: [self]
  test:
    samples:
    - {self: [3], size: [2, 3]}

- func: flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)
  c_name: flatten
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3, 2], start_dim: 1}
    - {self: []}

- func: unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)
  c_name: unflatten
  linear_in: [self]
  test:
    samples:
    - {self: [2, 6], dim: -1, sizes: [-1, 2]}

- func: movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)
  c_name: movedim
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3, 2], source: [0], destination: [-1]}

- func: chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
  test:
    samples:
    - {self: [5, 2], chunks: 3}

- func: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  dispatch: {CPU: dv_unfold_cpu}
  reference: unfold_reference
  batching: {kind: along, dims: dimension}
  test:
    samples:
    - {self: [2, 6], dimension: -1, size: 3, step: 2}
    - {self: [], dimension: 0, size: 1, step: 1}

- func: unfold_backward(Tensor grad_in, SymInt[] input_sizes, int dim, int size, int step) -> Tensor
  batching: {kind: along, shape: input_sizes}
  test:
    samples:
    - {grad_in: [2, 3], input_sizes: [6], dim: 0, size: 3, step: 2}

- func: as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
  dispatch: {CPU: dv_as_strided_cpu}
  batching: {kind: strided, shape: size, dims: stride}
  complex: true
  linear_in: [self]
  test:
    samples:
    - {self: [2, 4], size: [3, 2], stride: [1, 2], storage_offset: 1}
    - {self: [4], size: [2, 2], stride: [0, 3]}

- func: view_copy(Tensor self, SymInt[] size) -> Tensor
  test:
    samples:
    - {self: [2, 3], size: [3, 2]}

- func: permute_copy(Tensor self, int[] dims) -> Tensor
  test:
    samples:
    - {self: [2, 3], dims: [1, 0]}

- func: unfold_copy(Tensor self, int dimension, int size, int step) -> Tensor
  test:
    samples:
    - {self: [5], dimension: 0, size: 2, step: 1}

- func: select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor
  dispatch: {CPU: dv_select_scatter_cpu}
  reference: select_scatter_reference
  batching: along
  test:
    samples:
    - {self: [2, 3], src: [2], dim: 1, index: -1}

- func: slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor
  dispatch: {CPU: dv_slice_scatter_cpu}
  reference: slice_scatter_reference
  batching: along
  test:
    samples:
    - {self: [2, 4], src: [2, 2], dim: 1, start: 1, step: 2}

- func: numpy_T(Tensor(a) self) -> Tensor(a)
  c_name: numpy_T
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3, 2]}

- func: matrix_H(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: meshgrid(Tensor[] tensors) -> Tensor[]
  test:
    samples:
    - {tensors: [[2], [], [3]]}

- func: meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]
  test:
    samples:
    - {tensors: [[2], [3], [2]], indexing: "'xy'"}

- func: atleast_1d(Tensor self) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: []}
    - {self: [2, 3]}

- func: atleast_2d(Tensor self) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: []}
    - {self: [2, 3]}

- func: atleast_3d(Tensor self) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: []}
    - {self: [2, 3]}

- func: atleast_1d.Sequence(Tensor[] tensors) -> Tensor[]
  test:
    samples:
    - {tensors: [[], [2], [2, 3]]}

- func: atleast_2d.Sequence(Tensor[] tensors) -> Tensor[]
  test:
    samples:
    - {tensors: [[], [2], [2, 3]]}

- func: atleast_3d.Sequence(Tensor[] tensors) -> Tensor[]
  test:
    samples:
    - {tensors: [[], [2], [2, 3]]}

- func: broadcast_tensors(Tensor[] tensors) -> Tensor[]
  test:
    samples:
    - {tensors: [[], [2, 1], [3]]}

- func: ravel(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: alias_copy(Tensor self) -> Tensor
  linear_in: [self]

- func: t_copy(Tensor self) -> Tensor
  linear_in: [self]

- func: squeeze_copy(Tensor self) -> Tensor
  linear_in: [self]

- func: reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], other: [6]}

- func: _unsafe_view(Tensor self, SymInt[] size) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], size: [3, 2]}

- func: narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)
  test:
    samples:
    - {self: [2, 3], dim: 1, start: "scalar_tensor(1, dtype=torch.int64)", length: 2}

- func: narrow_copy(Tensor self, int dim, SymInt start, SymInt length) -> Tensor
  test:
    samples:
    - {self: [2, 3], dim: 1, start: 1, length: 2}

- func: expand_copy(Tensor self, SymInt[] size, *, bool implicit=False) -> Tensor
  test:
    samples:
    - {self: [2, 1], size: [2, 2, 3]}

- func: squeeze_copy.dim(Tensor self, int dim) -> Tensor
  test:
    samples:
    - {self: [2, 1], dim: 1}

- func: unsqueeze_copy(Tensor self, int dim) -> Tensor
  test:
    samples:
    - {self: [2, 1], dim: 1}

- func: squeeze_copy.dims(Tensor self, int[] dim) -> Tensor
  test:
    samples:
    - {self: [1, 2, 1], dim: [0, 2]}

- func: transpose_copy.int(Tensor self, int dim0, int dim1) -> Tensor
  c_name: transpose_copy
  test:
    samples:
    - {self: [2, 3], dim0: 0, dim1: 1}

- func: unbind_copy.int(Tensor self, int dim=0) -> Tensor[]
  c_name: unbind_copy

- func: split_with_sizes_copy(Tensor self, SymInt[] split_sizes, int dim=0) -> Tensor[]
  test:
    samples:
    - {self: [3, 2], split_sizes: [1, 2]}

- func: tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]
  c_name: tensor_split
  test:
    samples:
    - {self: [5, 2], sections: 3}

- func: tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 4], indices: [3, 1, 7], dim: 1}

- func: hsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 2, 2], sections: 2}

- func: vsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 2, 2], sections: 2}

- func: dsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 2, 2], sections: 2}

- func: hsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 3, 2], indices: [1]}

- func: vsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 3, 2], indices: [1]}

- func: dsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]
  test:
    samples:
    - {self: [2, 3, 2], indices: [1]}

# ---- Diagonals and triangles ----

- func: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  dispatch: {CPU: dv_diagonal_cpu}
  reference: diagonal_reference
  batching: {kind: along, dims: [dim1, dim2]}
  test:
    samples:
    - {self: [3, 2, 3], offset: -1, dim1: 2, dim2: 0}
    - {self: [2, 3], offset: 5}

- func: diagonal_backward(Tensor grad_output, SymInt[] input_sizes, int offset, int dim1, int dim2) -> Tensor
  dispatch: {CPU: dv_diagonal_backward_cpu}
  reference: diagonal_backward_reference
  batching: {kind: along, dims: [dim1, dim2], shape: input_sizes}
  test:
    samples:
    - {grad_output: [2], input_sizes: [2, 3], offset: 1, dim1: 0, dim2: 1}

- func: diagonal_copy(Tensor self, int offset=0, int dim1=0, int dim2=1) -> Tensor

- func: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  dispatch: {CPU: dv_diagonal_scatter_cpu}
  reference: diagonal_scatter_reference
  batching: {kind: along, dims: [dim1, dim2]}
  test:
    samples:
    - {self: [2, 3], src: [2], offset: 1}

- func: diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 2], offset: -1, dim1: 2, dim2: 0}

- func: diag(Tensor self, int diagonal=0) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2], diagonal: 1}
    - {self: [2, 3]}

- func: block_diag(Tensor[] tensors) -> Tensor
  dispatch: {CPU: dv_block_diag_cpu}
  reference: block_diag_reference
  test:
    samples:
    - {tensors: [[2, 1], [], [2]]}

- func: tril(Tensor self, SymInt diagonal=0) -> Tensor
  dispatch: {CPU: dv_tril_cpu}
  reference: tril_reference
  batching: {kind: trailing, rank: 2}

- func: triu(Tensor self, SymInt diagonal=0) -> Tensor
  dispatch: {CPU: dv_triu_cpu}
  reference: triu_reference
  batching: {kind: trailing, rank: 2}

- func: diagflat(Tensor self, int offset=0) -> Tensor

- func: linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)

# ---- Reordering, repeating and padding ----

- func: flip(Tensor self, int[] dims) -> Tensor
  dispatch: {CPU: dv_flip_cpu}
  reference: flip_reference
  batching: {kind: along, dims: dims}
  test:
    samples:
    - {self: [2, 3, 2], dims: [1, -1]}

- func: roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
  dispatch: {CPU: dv_roll_cpu}
  reference: roll_reference
  batching: {kind: along, dims: dims}
  test:
    samples:
    - {self: [2, 3], shifts: [2]}
    - {self: [3, 3], shifts: [-1, 5], dims: [0, 1]}

- func: rot90(Tensor self, int k=1, int[] dims=[0,1]) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], k: 2}
    - {self: [2, 1, 3], k: -1, dims: [2, 0]}

- func: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  batching: {kind: trailing, rank: 3}
  test:
    samples:
    - {self: [4, 1, 2], upscale_factor: 2}

- func: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  batching: {kind: trailing, rank: 3}
  test:
    samples:
    - {self: [1, 2, 4], downscale_factor: 2}

- func: repeat(Tensor self, SymInt[] repeats) -> Tensor
  test:
    samples:
    - {self: [2, 2], repeats: [2, 1, 2]}
    - {self: [2], repeats: [0]}

- func: tile(Tensor self, SymInt[] dims) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], dims: [2]}

- func: constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
  dispatch: {CPU: dv_constant_pad_nd_cpu}
  reference: constant_pad_nd_reference
  complex: true
  test:
    samples:
    - {self: [2, 3], pad: [-1, 2, 1, 0], value: 1.5}

- func: reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad1d_cpu}
  reference: reflection_pad1d_reference
  batching: merge
  test:
    samples:
    - {self: [2, 3], padding: [2, 1]}

- func: reflection_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad1d_backward_cpu}
  reference: reflection_pad1d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [2, 6], self: [2, 3], padding: [2, 1]}

- func: reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad2d_cpu}
  reference: reflection_pad2d_reference
  batching: merge
  test:
    samples:
    - {self: [1, 2, 3], padding: [-1, 2, 1, 0]}

- func: reflection_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad2d_backward_cpu}
  reference: reflection_pad2d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [1, 3, 4], self: [1, 2, 3], padding: [-1, 2, 1, 0]}

- func: replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad1d_cpu}
  reference: replication_pad1d_reference
  batching: merge
  test:
    samples:
    - {self: [2, 3], padding: [2, 1]}

- func: replication_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad1d_backward_cpu}
  reference: replication_pad1d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [2, 6], self: [2, 3], padding: [2, 1]}

- func: replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad2d_cpu}
  reference: replication_pad2d_reference
  batching: merge
  test:
    samples:
    - {self: [1, 2, 3], padding: [-1, 2, 1, 0]}

- func: replication_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad2d_backward_cpu}
  reference: replication_pad2d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [1, 3, 4], self: [1, 2, 3], padding: [-1, 2, 1, 0]}

- func: reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad3d_cpu}
  reference: reflection_pad3d_reference
  batching: merge
  test:
    samples:
    - {self: [1, 2, 2, 3], padding: [-1, 2, 1, 0, 0, 1]}

- func: reflection_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  dispatch: {CPU: dv_reflection_pad3d_backward_cpu}
  reference: reflection_pad3d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [1, 3, 2, 3], self: [1, 2, 2, 2], padding: [0, 1, 0, 0, 1, 0]}

- func: replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad3d_cpu}
  reference: replication_pad3d_reference
  batching: merge
  test:
    samples:
    - {self: [1, 2, 2, 3], padding: [-1, 2, 1, 0, 0, 1]}

- func: replication_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  dispatch: {CPU: dv_replication_pad3d_backward_cpu}
  reference: replication_pad3d_backward_reference
  batching: merge
  test:
    samples:
    - {grad_output: [1, 3, 2, 3], self: [1, 2, 2, 2], padding: [0, 1, 0, 0, 1, 0]}

- func: pad(Tensor self, SymInt[] pad, str mode="constant", float? value=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], pad: [1, -1], value: 0.5}
    - {self: [2, 3], pad: [2, 1], mode: "'reflect'"}
    - {self: [1, 2, 3], pad: [2, 1, 0, 1], mode: "'replicate'"}
    - {self: [1, 2, 3], pad: [2, -1, 1, 1], mode: "'circular'"}

- func: fliplr(Tensor self) -> Tensor
  linear_in: [self]

- func: flipud(Tensor self) -> Tensor
  linear_in: [self]

- func: channel_shuffle(Tensor self, SymInt groups) -> Tensor
  test:
    samples:
    - {self: [1, 6, 2], groups: 2}

- func: repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], repeats: "arange(3)", dim: 1}
    - {self: [2, 2], repeats: "full([1], 2)", output_size: 8}

- func: repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None) -> Tensor
  c_name: repeat_interleave
  test:
    samples:
    - {self: [2, 3], repeats: 2, dim: 0}
    - {self: [2, 2], repeats: 3}

- func: repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor
  dtypes: [int32, int64]

# ---- Indexing ----

- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  dispatch: {CPU: dv_gather_cpu}
  batching: along
  test:
    samples:
    - {self: [3, 4], dim: 1, index: "randint(4, [2, 5])"}
    - {self: [], dim: 0, index: "randint(1, [2])"}

- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  dispatch: {CPU: dv_scatter_add_cpu}
  batching: along
  is: accumulating
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 4])", src: [2, 4]}
    - {self: [3, 2], dim: 0, index: "randint(3, [2, 1])", src: [3, 2]}
    - {self: [3], dim: 0, index: "randint(3, [])", src: [2]}
    - {self: [2, 3], dim: 0, index: "randint(2, [0])", src: [2, 3]}

- func: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  c_name: scatter
  dispatch: {CPU: dv_scatter_cpu}
  batching: along
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 4])", src: [3, 4]}
    - {self: [2], dim: 0, index: "randint(2, [0])", src: [2]}

- func: scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  linear_in: [[self, value]]
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 1])", value: 1.5}

- func: take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor
  test:
    samples:
    - {self: [1, 3], indices: "randint(-3, 3, [2, 2])", dim: 1}
    - {self: [2, 3], indices: "randint(6, [2, 2])"}

- func: index_select(Tensor self, int dim, Tensor index) -> Tensor
  dispatch: {CPU: dv_index_select_cpu}
  reference: index_select_reference
  batching: index
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [2, 3, 2], dim: 1, index: "randint(3, [4])"}
    - {self: [], dim: 0, index: "randint(1, [1])"}

- func: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  dispatch: {CPU: dv_index_add_cpu}
  reference: index_add_reference
  calls: [mul.Scalar]
  batching: index
  dtypes: {index: [int32, int64]}
  is: accumulating
  test:
    samples:
    - {self: [2, 2], dim: -1, index: "randint(2, [3])", source: [2, 3], alpha: -2}

- func: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  dispatch: {CPU: dv_index_copy_cpu}
  reference: index_copy_reference
  batching: index
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [3, 2], dim: 0, index: "randint(2, [3])", source: [3, 2]}
    - {self: [], dim: 0, index: "randint(1, [1])", source: []}

- func: index_fill.int_Scalar(Tensor self, int dim, Tensor index, Scalar value) -> Tensor
  c_name: index_fill
  linear_in: [[self, value]]
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(-3, 0, [2])", value: 1.5}

- func: index.Tensor(Tensor self, Tensor?[] indices) -> Tensor
  c_name: index
  linear_in: [self]
  test:
    samples:
    - {self: [3, 2, 2], indices: "[randint(-3, 3, [2, 1]), randint(2, [2])]"}

- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
  linear_in: [[self, values]]
  test:
    samples:
    - {self: [3, 2], indices: "[randint(2, [3])]", values: [3, 2]}
    - {self: [3, 2], indices: "[arange(3) > 0]", values: [2], accumulate: True}

- func: take(Tensor self, Tensor index) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], index: "randint(-6, 6, [2, 2])"}

- func: put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor
  linear_in: [[self, source]]
  test:
    samples:
    - {self: [2, 2], index: "randint(-2, 2, [2, 2])", source: [4]}
    - {self: [2], index: "randint(2, [3])", source: [3], accumulate: True}

- func: masked_select(Tensor self, Tensor mask) -> Tensor
  dtypes: {mask: bool}
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3], mask: "arange(3) > 0"}

- func: masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor
  dtypes: {mask: bool}
  linear_in: [[self, source]]
  test:
    samples:
    - {self: [2, 3], mask: "arange(3) > 0", source: [5]}

- func: embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  batching: {kind: trailing, shared: weight, unless: [scale_grad_by_freq, sparse]}
  ahead_of_time: false
  complex: true
  test:
    samples:
    - {weight: [3, 2], indices: "randint(3, [2, 2])"}
    - {weight: [3, 2], indices: "randint(2, [3])", padding_idx: 2}
    - {weight: [3, 2], indices: "randint(3, [2, 2])", sparse: True}

- func: nonzero(Tensor self) -> Tensor
  sized_by: [self]
  dispatch: {CPU: dv_nonzero_cpu}

# `count` rows of zeros, with `weights[i]` times row `sources[i]` of `table` added to row `targets[i]`.
- func: _weighted_rows(Tensor targets, Tensor sources, Tensor weights, Tensor table, int count) -> Tensor
  dispatch: {CPU: dv_weighted_rows_cpu}
  reference: weighted_rows_reference
  batching: {kind: substitute, as: _weighted_rows_by_copies}
  dtypes: {targets: [int32, int64], sources: [int32, int64]}
  contiguous: true
  complex: true
  test:
    samples:
    - {targets: "randint(3, [5])", sources: "randint(4, [5])", weights: [5], table: [4, 2], count: 3}

- func: _weighted_rows_by_copies(Tensor targets, Tensor sources, Tensor weights, Tensor table, int count) -> Tensor
  complex: true
  test:
    samples:
    - {targets: "randint(3, [5])", sources: "randint(4, [5])", weights: [5], table: [4, 2], count: 3}

# The product of row `left_rows[i]` of `left` and row `right_rows[i]` of `right`, for each i.
- func: _paired_dots(Tensor left_rows, Tensor right_rows, Tensor left, Tensor right) -> Tensor
  dispatch: {CPU: dv_paired_dots_cpu}
  reference: paired_dots_reference
  batching: {kind: substitute, as: _paired_dots_by_copies}
  dtypes: {left_rows: [int32, int64], right_rows: [int32, int64]}
  contiguous: true
  complex: true
  test:
    samples:
    - {left_rows: "randint(3, [5])", right_rows: "randint(4, [5])", left: [3, 2], right: [4, 2]}

- func: _paired_dots_by_copies(Tensor left_rows, Tensor right_rows, Tensor left, Tensor right) -> Tensor
  complex: true
  test:
    samples:
    - {left_rows: "randint(3, [5])", right_rows: "randint(4, [5])", left: [3, 2], right: [4, 2]}

# Whether no later element of its line names the same one of `size` places.
- func: _is_last_write(Tensor index, int dim, int size) -> Tensor
  dispatch: {CPU: dv_is_last_write_cpu}
  reference: is_last_write_reference
  batching: along
  dtypes: [int32, int64]

# Indices into a dimension of that size, with the negative ones counted from its end.
- func: _wrap_indices(Tensor index, int size) -> Tensor
  dispatch: {CPU: dv_wrap_indices_cpu}
  reference: wrap_indices_reference
  batching: trailing
  dtypes: [int32, int64]

# The runtime records writes through views with these. `stride` and `offset` address the row-major
# flattening of `self`, whatever its layout. Only `_strided_replace` refuses elements that overlap.

- func: _strided_select(Tensor self, int[] size, int[] stride, int offset) -> Tensor
  dispatch: {CPU: dv_strided_select_cpu}
  contiguous: true
  test:
    samples:
    - {self: [2, 4], size: [2, 2, 3], stride: [0, 1, 2], offset: 1}
    - {self: [5], size: [3, 3], stride: [1, 1], offset: 0}

- func: _strided_replace(Tensor self, Tensor src, int[] size, int[] stride, int offset) -> Tensor
  dispatch: {CPU: dv_strided_replace_cpu}
  test:
    samples:
    - {self: [2, 4], src: [2, 2], size: [2, 2], stride: [1, 4], offset: 1}

- func: _strided_add(Tensor self, Tensor src, int[] size, int[] stride, int offset) -> Tensor
  dispatch: {CPU: dv_strided_add_cpu}
  test:
    samples:
    - {self: [5], src: [3, 3], size: [3, 3], stride: [1, 1], offset: 0}

- func: one_hot(Tensor self, int num_classes=-1) -> Tensor
  dtypes: int64

- func: index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(-3, 3, [2])", value: []}

# `index` and `src` have one shape, and at least one dimension.
- func: _scatter_product(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  dispatch: {CPU: dv_scatter_product_cpu}
  reference: scatter_product_reference
  batching: along
  dtypes: {index: int64}
  complex: true
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 5])", src: [2, 5]}
    - {self: [2, 2], dim: 0, index: "randint(2, [4, 1])", src: [4, 1]}

# For each element of `src`, what `_scatter_product` has at its place just before it arrives.
- func: _earlier_factors(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  dispatch: {CPU: dv_earlier_factors_cpu}
  reference: earlier_factors_reference
  batching: along
  dtypes: {index: int64}
  complex: true
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 5])", src: [2, 5]}
    - {self: [2, 2], dim: 0, index: "randint(2, [4, 1])", src: [4, 1]}

- func: _scatter_extreme(Tensor self, int dim, Tensor index, Tensor src, bool largest, bool include_self) -> Tensor
  dispatch: {CPU: dv_scatter_extreme_cpu}
  reference: scatter_extreme_reference
  batching: along
  dtypes: {index: int64}
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 4])", src: [2, 4], largest: True, include_self: True}
    - {self: [3, 2], dim: 0, index: "randint(3, [3, 1])", src: [3, 1], largest: False, include_self: False}

- func: scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool include_self=True) -> Tensor
  c_name: scatter_reduce
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 4])", src: [2, 5], reduce: "'mean'"}
    - {self: [3], dim: 0, index: "randint(2, [5])", src: [5], reduce: "'prod'", include_self: False}
    - {self: [], dim: 0, index: "randint(1, [])", src: [], reduce: "'sum'"}

- func: index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool include_self=True) -> Tensor
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [3, 2], dim: 0, index: "randint(3, [4])", source: [4, 2], reduce: "'amax'", include_self: False}
    - {self: [2, 2], dim: 1, index: "randint(2, [3])", source: [2, 3], reduce: "'prod'"}

- func: segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor
  dtypes: {data: floating, lengths: [int32, int64], offsets: [int32, int64]}
  test:
    samples:
    - {data: [3, 2], reduce: "'mean'", lengths: "arange(3)", indices: None, offsets: None, initial: 0.5}
    - {data: [4], reduce: "'max'", lengths: None, indices: None, offsets: "arange(3) * 2"}

- func: embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) -> (Tensor, Tensor, Tensor, Tensor)
  test:
    samples:
    - {weight: [4, 2], indices: "randint(4, [5])", offsets: "arange(3) * 2", per_sample_weights: [5]}

- func: embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool include_last_offset, int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)
  dtypes: {weight: floating, indices: [int32, int64], offsets: [int32, int64]}
  test:
    samples:
    - {weight: [4, 2], indices: "randint(4, [4])", offsets: "arange(3) * 2", scale_grad_by_freq: False, mode: 1, sparse: False, per_sample_weights: None, include_last_offset: True, padding_idx: 1}
    - {weight: [4, 2], indices: "randint(4, [4])", offsets: "arange(3) * 2", scale_grad_by_freq: False, mode: 2, sparse: False, per_sample_weights: None, include_last_offset: False, padding_idx: None}

# ---- Reductions and sorting ----

- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  dispatch: {CPU: dv_sum_cpu}
  reference: sum_reference
  batching: {kind: whole, as: sum.dim_IntList}
  is: sum

- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  c_name: sum_dim
  dispatch: {CPU: dv_sum_dim_cpu}
  batching: reduce
  is: sum
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [1], keepdim: True}
    - {self: [2, 3], dim: None}
    - {self: [], dim: [0]}

- func: sum_to_size(Tensor self, SymInt[] size) -> Tensor
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3, 2], size: [3, 1]}

- func: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  batching: {kind: whole, as: mean.dim}
  complex: true
  linear_in: [self]
  is: mean

- func: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  batching: reduce
  complex: true
  linear_in: [self]
  is: mean
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [1], keepdim: True}
    - {self: [], dim: [0]}

- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_max_dim_cpu}
  batching: along
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [2, 3], dim: 0, keepdim: True}
    - {self: [], dim: 0}

- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  dispatch: {CPU: dv_argmax_cpu}
  reference: argmax_reference
  batching: along
  is: reduction

- func: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_sort_cpu}
  reference: sort_reference
  batching: along
  linear_in: []
  test:
    samples:
    - {self: [2, 3]}
    - {self: [3, 2], dim: 0, descending: True}
    - {self: []}

# ---- Extremes and order statistics ----

- func: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_min_dim_cpu}
  batching: along
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [2, 3], dim: 0, keepdim: True}

# `self` at the elements that a reduction picked, and 0 elsewhere. A NaN is always what was picked.
- func: _where_picked(Tensor self, Tensor elements, Tensor picked) -> Tensor
  elementwise: "elements == picked || isnan(elements) ? self : 0"
  test:
    samples:
    - {self: [4, 3], elements: "randint(2, [4, 3], dtype=torch.float64)", picked: "ones([3], dtype=torch.float64)"}

- func: amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  batching: reduce
  linear_in: []
  is: maximum
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [0], keepdim: True}
    - {self: []}

- func: amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  batching: reduce
  linear_in: []
  is: minimum
  test:
    samples:
    - {self: [2, 3, 2], dim: [1]}
    - {self: [2, 3], keepdim: True}

- func: max(Tensor self) -> Tensor
  batching: {kind: whole, as: amax}
  linear_in: []
  is: maximum

- func: min(Tensor self) -> Tensor
  batching: {kind: whole, as: amin}
  linear_in: []
  is: minimum

- func: max.other(Tensor self, Tensor other) -> Tensor
  linear_in: []

- func: min.other(Tensor self, Tensor other) -> Tensor
  linear_in: []

- func: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  dispatch: {CPU: dv_argmin_cpu}
  reference: argmin_reference
  batching: along
  is: reduction

- func: sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  batching: along
  linear_in: []
  test:
    samples:
    - {self: [2, 3], stable: True}

- func: argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
  batching: along

- func: argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor
  batching: along

- func: topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_topk_cpu}
  reference: topk_reference
  batching: along
  test:
    samples:
    - {self: [2, 4], k: 2}
    - {self: [3, 2], k: 1, dim: 0, largest: False}
    - {self: [], k: 1}

# Where, in each row, the elements are that sorting would put at the places in `ranks`.
- func: _positions_of_ranks(Tensor self, Tensor ranks) -> Tensor
  dispatch: {CPU: dv_positions_of_ranks_cpu}
  reference: positions_of_ranks_reference
  batching: {kind: trailing, rank: 1}
  dtypes: {ranks: int64}

- func: kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_kthvalue_cpu}
  reference: kthvalue_reference
  batching: along
  is: reduction
  test:
    samples:
    - {self: [2, 4], k: 2}
    - {self: [3, 2], k: 3, dim: 0, keepdim: True}

- func: median(Tensor self) -> Tensor

- func: median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  batching: along
  is: reduction
  test:
    samples:
    - {self: [2, 4], dim: 1}
    - {self: [], dim: 0, keepdim: True}

- func: cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_cummax_cpu}
  reference: cummax_reference
  batching: along
  test:
    samples:
    - {self: [2, 4], dim: 1}
    - {self: [], dim: 0}

- func: cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_cummin_cpu}
  reference: cummin_reference
  batching: along
  test:
    samples:
    - {self: [4, 2], dim: 0}

- func: aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (Tensor min, Tensor max)
  is: reduction
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], dim: 1, keepdim: True}

- func: msort(Tensor self) -> Tensor
  linear_in: []

- func: nanmedian(Tensor self) -> Tensor
  is: reduction

- func: nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  is: reduction
  test:
    samples:
    - {self: [2, 4], dim: 1}
    - {self: [], dim: 0, keepdim: True}

- func: quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  dtypes: floating
  test:
    domain: {q: [0.05, 0.95]}
    samples:
    - {self: [2, 4], q: [2], dim: 1, keepdim: True}
    - {self: [2, 3], q: []}

- func: nanquantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  dtypes: floating
  test:
    domain: {q: [0.05, 0.95]}
    samples:
    - {self: [2, 4], q: [2], dim: 1, keepdim: True}
    - {self: [2, 3], q: []}

- func: quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  dtypes: floating
  test:
    samples:
    - {self: [4, 2], q: 0.4, dim: 0, interpolation: "'midpoint'"}

- func: nanquantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str interpolation='linear') -> Tensor
  dtypes: floating
  test:
    samples:
    - {self: [4, 2], q: 0.4, dim: 0, interpolation: "'midpoint'"}

- func: searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  c_name: searchsorted
  dtypes: {sorter: int64}

- func: searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor

- func: bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  c_name: bucketize

- func: bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor

- func: _unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)

- func: _unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)

- func: unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool return_counts=False) -> (Tensor, Tensor, Tensor)
  test:
    samples:
    - {self: [3, 2], dim: 0, return_inverse: True, return_counts: True}

- func: unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? dim=None) -> (Tensor, Tensor, Tensor)

# ---- Running sums and products ----

- func: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  dispatch: {CPU: dv_cumsum_cpu}
  reference: cumsum_reference
  batching: along
  test:
    samples:
    - {self: [3, 2], dim: 0}
    - {self: [], dim: -1}

- func: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  dispatch: {CPU: dv_cumprod_cpu}
  reference: cumprod_reference
  batching: along
  complex: true
  linear_in: []
  test:
    samples:
    - {self: [2, 4], dim: 1}
    - {self: [], dim: 0}

# The Jacobian of cumprod and its transpose, applied to a vector. They are kernels so that partial
# products can leave the dtype's range and come back.

# The derivative of `cumprod` along all the directions; with weights, the gradient of the weighted sum
# of that.
- func: _cumprod_derivative(Tensor self, Tensor[] directions, Tensor? weights, int dim) -> Tensor
  dispatch: {CPU: dv_cumprod_derivative_cpu}
  reference: cumprod_derivative_reference
  batching: along
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [2, 4], directions: [[2, 4]], weights: None, dim: 1}
    - {self: [4, 2], directions: [[4, 2], [4, 2]], weights: [4, 2], dim: 0}

# A running sum in which the total is multiplied by links[i] as it passes between i - 1 and i.
- func: _linear_scan(Tensor self, Tensor links, int dim, bool reverse) -> Tensor
  dispatch: {CPU: dv_linear_scan_cpu}
  reference: linear_scan_reference
  batching: along
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [2, 4], links: [2, 4], dim: 1, reverse: False}
    - {self: [4, 2], links: [4, 2], dim: 0, reverse: True}

# Keeps the dimension, with size 1.
- func: _product_along(Tensor self, int dim) -> Tensor
  dispatch: {CPU: dv_product_along_cpu}
  reference: product_along_reference
  dtypes: floating
  contiguous: true
  batching: along
  test:
    samples:
    - {self: [3, 2], dim: 0}

# At each element, the product of the others in its line.
- func: _product_slopes(Tensor self, int dim) -> Tensor
  dispatch: {CPU: dv_product_slopes_cpu}
  reference: product_slopes_reference
  dtypes: floating
  contiguous: true
  batching: along
  test:
    samples:
    - {self: [3, 2], dim: 0}

- func: prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
  batching: {kind: whole, as: prod.dim_int}
  complex: true
  linear_in: []
  is: reduction

- func: prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  c_name: prod_dim
  batching: along
  complex: true
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [3, 2], dim: 0, keepdim: True}
    - {self: [], dim: 0}

- func: logcumsumexp(Tensor self, int dim) -> Tensor
  test:
    samples:
    - {self: [2, 4], dim: 1}
    - {self: [], dim: 0}

# Also the shares of each total that come from the earlier elements, and from its own.
- func: _logcumsumexp(Tensor self, int dim) -> (Tensor totals, Tensor earlier, Tensor own)
  batching: along
  complex: true
  test:
    samples:
    - {self: [2, 4], dim: 1}

- func: diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor
  test:
    samples:
    - {self: [2, 4], n: 2, prepend: [2, 1], append: None}

- func: trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  test:
    samples:
    - {y: [3, 2], x: [3], dim: 0}
    - {y: [2, 3], x: [2, 3]}

- func: cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor
  test:
    samples:
    - {y: [3, 2], x: [3], dim: 0}
    - {y: [2, 3], x: [2, 3]}

- func: trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  linear_in: [y]

- func: cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor
  linear_in: [y]

- func: gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? dim=None, int edge_order=1) -> Tensor[]
  c_name: gradient
  test:
    samples:
    - {self: [3, 4], edge_order: 2}

- func: gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [2, 3], spacing: 0.5, dim: [1]}

- func: gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [2, 3], dim: [1, 0]}

- func: gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? dim=None, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [2, 3], spacing: [0.5, 2.0]}

- func: gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] dim, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [2, 3], spacing: [0.5], dim: [1]}

- func: gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? dim=None, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [4], spacing: "[arange(4) + rand([4], dtype=torch.float64) / 2]"}

- func: gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, int edge_order=1) -> Tensor[]
  test:
    samples:
    - {self: [2, 4], spacing: "[arange(4) + rand([4], dtype=torch.float64) / 2]", dim: [1], edge_order: 2}

# ---- Counts, norms and moments ----

- func: any(Tensor self) -> Tensor
  batching: {kind: whole, as: any.dim}

- func: any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  batching: along
  is: reduction

- func: any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  batching: along
  is: reduction

- func: all(Tensor self) -> Tensor
  batching: {kind: whole, as: all.dim}

- func: all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  batching: along
  is: reduction

- func: all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  batching: along
  is: reduction

- func: count_nonzero(Tensor self, int? dim=None) -> Tensor
  batching: along

- func: count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor
  c_name: count_nonzero_dim
  batching: along

- func: _unless_nan(Tensor self, Tensor tested) -> Tensor
  elementwise: "isnan(tested) ? 0 : self"

- func: nansum(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  fuse_reductions: true
  dtypes: [floating, integer, bool]
  linear_in: [self]
  is: reduction

- func: nanmean(Tensor self, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  is: reduction

- func: trace(Tensor self) -> Tensor
  linear_in: [self]

- func: logsumexp(Tensor self, int[1] dim, bool keepdim=False) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [1], keepdim: True}

# Keeps the dimensions. Also gives exp(self - peak), and the sum of that.
- func: _logsumexp(Tensor self, Tensor peak, int[] dim) -> (Tensor logarithm, Tensor terms, Tensor total)
  fuse_reductions: true
  batching: reduce
  complex: true
  test:
    samples:
    - {self: [2, 3, 2], peak: [1, 3, 1], dim: [-1, 0]}

# scale * terms / their sum, which `total` is if it is given.
- func: _shares(Tensor terms, Tensor scale, Tensor? total, int[] dim) -> Tensor
  batching: reduce
  complex: true
  test:
    domain: {terms: [0.5, 2]}
    samples:
    - {terms: [2, 3], scale: [2, 1], total: None, dim: [1]}

- func: linalg_vector_norm(Tensor self, Scalar ord=2, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  fuse_reductions: true
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3, 2], ord: 3, dim: [0, -1], keepdim: True}
    - {self: [2, 3], ord: 1, dim: [0]}
    - {self: [2, 3], ord: math.inf, dim: [1]}

- func: norm.Scalar(Tensor self, Scalar p=2) -> Tensor
  c_name: norm
  linear_in: []

- func: norm.ScalarOpt_dim(Tensor self, Scalar? p, int[1] dim, bool keepdim=False) -> Tensor
  c_name: norm_dim
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], p: None, dim: [0]}

- func: _scaled_difference(Tensor self, Tensor other, Tensor scale) -> Tensor
  elementwise: scaled_difference(self, other, scale)
  complex: true

- func: dist(Tensor self, Tensor other, Scalar p=2) -> Tensor

# `renorm` with p = 2, on the rows of a matrix.
- func: _shorten_rows(Tensor self, float limit) -> Tensor
  dispatch: {CPU: dv_shorten_rows_cpu}
  reference: shorten_rows_reference
  dtypes: floating
  batching: merge
  test:
    samples:
    - {self: [4, 3], limit: 2}

- func: renorm(Tensor self, Scalar p, int dim, Scalar maxnorm) -> Tensor
  test:
    samples:
    - {self: [4, 3], p: 2, dim: 0, maxnorm: 2}

- func: _euclidean_dist(Tensor x1, Tensor x2) -> Tensor
  test:
    samples:
    - {x1: [2, 3, 2], x2: [4, 2]}

# For batches of points, of shapes [b, n, d] and [b, m, d], in the norm of order 0, 1, 2 or infinity.
- func: _point_distances(Tensor x1, Tensor x2, float order) -> Tensor
  dispatch: {CPU: dv_point_distances_cpu}
  reference: point_distances_reference
  dtypes: floating
  contiguous: [x1]
  batching: merge
  test:
    samples:
    - {x1: [2, 3, 2], x2: [2, 1, 2], order: 2.0}
    - {x1: [1, 2, 2], x2: [1, 2, 2], order: 1.0}

# The same within each set of points, from each point to those after it.
- func: _mutual_distances(Tensor self, float order) -> Tensor
  dispatch: {CPU: dv_mutual_distances_cpu}
  reference: mutual_distances_reference
  dtypes: floating
  contiguous: true
  batching: merge
  test:
    samples:
    - {self: [2, 3, 2], order: 2.0}
    - {self: [1, 3, 2], order: 1.0}

- func: _point_distances_backward(Tensor weights, Tensor x1, Tensor x2, float order) -> (Tensor first, Tensor second)
  dispatch: {CPU: dv_point_distances_backward_cpu}
  reference: point_distances_backward_reference
  dtypes: floating
  contiguous: [weights, x1]
  batching: merge
  test:
    samples:
    - {weights: [2, 1, 3], x1: [2, 1, 2], x2: [2, 3, 2], order: 2.0}
    - {weights: [1, 2, 2], x1: [1, 2, 2], x2: [1, 2, 2], order: 1.0}

- func: var.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  c_name: var
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3]}
    - {self: [3, 2], dim: [0], correction: 0, keepdim: True}

- func: var.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: [1], unbiased: False}

- func: std.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> Tensor
  c_name: std
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3]}
    - {self: [3, 2], dim: [0], correction: 0, keepdim: True}

- func: std.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: [1], unbiased: False}

- func: var_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  c_name: var_mean
  is: reduction

- func: std_mean.correction(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False) -> (Tensor, Tensor)
  c_name: std_mean
  is: reduction

# These work along the last dimension, in double precision, and rescale a row only if it needs it.

- func: _row_nansum(Tensor self) -> Tensor
  fuse_reductions: true
  dtypes: floating
  batching: {kind: trailing, rank: 1}

- func: _row_norm(Tensor self, float order) -> Tensor
  dispatch: {CPU: dv_row_norm_cpu}
  reference: row_norm_reference
  batching: {kind: trailing, rank: 1}
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], order: 2}

- func: _row_norm_slopes(Tensor self, float order) -> Tensor
  dispatch: {CPU: dv_row_norm_slopes_cpu}
  reference: row_norm_slopes_reference
  batching: {kind: trailing, rank: 1}
  dtypes: floating
  test:
    domain: [0.5, 2]
    samples:
    - {self: [2, 3], order: 2}
    - {self: [2, 3], order: 3.5}
    - {self: [2, 3], order: -1.5}

- func: _row_dot(Tensor self, Tensor other) -> Tensor
  dispatch: {CPU: dv_row_dot_cpu}
  reference: row_dot_reference
  batching: {kind: trailing, rank: 1}
  contiguous: true
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], other: [2, 3]}

- func: _row_mean_square(Tensor self, float divisor) -> Tensor
  dispatch: {CPU: dv_row_mean_square_cpu}
  reference: row_mean_square_reference
  dtypes: floating

- func: _row_variance(Tensor self, float divisor) -> Tensor
  batching: {kind: trailing, rank: 1}
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], divisor: 2.5}

# factor * (self - mean), which is its own adjoint.
- func: _row_centered(Tensor self, float factor) -> Tensor
  dispatch: {CPU: dv_row_centered_cpu}
  reference: row_centered_reference
  batching: {kind: trailing, rank: 1}
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], factor: 0.5}

- func: linalg_matrix_norm(Tensor self, Scalar ord, int[] dim=[-2,-1], bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], ord: 2}
    - {self: [2, 3, 2], ord: -1, dim: [2, 0], keepdim: True}
    - {self: [2, 3], ord: math.inf}

- func: linalg_matrix_norm.str_ord(Tensor self, str ord='fro', int[] dim=[-2,-1], bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3]}
    - {self: [3, 2, 2], ord: "'nuc'", dim: [0, 2]}

- func: linalg_norm(Tensor self, Scalar? ord=None, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3, 2]}
    - {self: [2, 3], ord: 1}
    - {self: [2, 3], ord: 3, dim: [0]}

- func: linalg_norm.ord_str(Tensor self, str ord, int[1]? dim=None, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  linear_in: []
  is: reduction
  test:
    samples:
    - {self: [2, 3], ord: "'fro'", keepdim: True}

- func: var(Tensor self, bool unbiased=True) -> Tensor
  c_name: var_unbiased
  linear_in: []
  is: reduction

- func: std(Tensor self, bool unbiased=True) -> Tensor
  c_name: std_unbiased
  linear_in: []
  is: reduction

- func: var_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: [1], unbiased: False}

- func: std_mean.dim(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False) -> (Tensor, Tensor)
  is: reduction
  test:
    samples:
    - {self: [2, 3], dim: [1], unbiased: False}

- func: var_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
  c_name: var_mean_unbiased
  is: reduction

- func: std_mean(Tensor self, bool unbiased=True) -> (Tensor, Tensor)
  c_name: std_mean_unbiased
  is: reduction

- func: cov(Tensor self, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
  dtypes: {fweights: integer, aweights: floating}
  test:
    domain: {aweights: [0.5, 2]}
    samples:
    - {self: [2, 4], fweights: None, aweights: None}
    - {self: [2, 3], fweights: "randint(1, 4, [3])", aweights: [3]}

- func: corrcoef(Tensor self) -> Tensor
  test:
    samples:
    - {self: [3, 5]}

- func: bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor
  dtypes: {self: integer}
  test:
    samples:
    - {self: "randint(3, [5])", weights: [5], minlength: 4}

- func: pairwise_distance(Tensor x1, Tensor x2, float p=2, float eps=1e-06, bool keepdim=False) -> Tensor

- func: cdist(Tensor x1, Tensor x2, float p=2, int? compute_mode=None) -> Tensor
  dtypes: floating
  test:
    samples:
    - {x1: [2, 3, 2], x2: [2, 2]}
    - {x1: [3, 2], x2: [2, 2], p: 3.0}

- func: _cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor
  test:
    samples:
    - {x1: [3, 2], x2: [2, 2], p: 1.0, compute_mode: None}

- func: pdist(Tensor self, float p=2) -> Tensor
  test:
    samples:
    - {self: [3, 2]}
    - {self: [3, 2], p: 1.5}

- func: _pdist_forward(Tensor self, float p=2) -> Tensor
  test:
    samples:
    - {self: [3, 2]}
    - {self: [3, 2], p: 1.5}

# ---- Softmax ----

- func: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  c_name: softmax
  linear_in: []
  test:
    samples:
    - {self: [2, 3], dim: 1}

- func: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  dispatch: {CPU: dv_softmax_backward_data_cpu}
  reference: softmax_backward_data_reference
  batching: along
  contiguous: true
  dtypes: floating
  test:
    domain: {output: [0, 1]}
    samples:
    - {grad_output: [2, 3], output: [2, 3], dim: 1, input_dtype: torch.float64}

- func: _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  dispatch: {CPU: dv_softmax_cpu}
  reference: softmax_reference
  contiguous: true
  dtypes: floating
  batching: along
  test:
    samples:
    - {self: [2, 3], dim: -1, half_to_float: False}
    - {self: [3, 2], dim: 0, half_to_float: False}
    - {self: [], dim: 0, half_to_float: False}

- func: log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  c_name: log_softmax
  linear_in: []
  test:
    samples:
    - {self: [2, 3], dim: 1}

- func: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  test:
    samples:
    - {self: [2, 3], dim: -1, half_to_float: False}

# The logarithms of nearly equal probabilities have lost their differences. If any line is like that,
# `scores` is a copy of `self`; otherwise it has size 0 along `dim`.
- func: _log_probabilities(Tensor self, int dim) -> (Tensor output, Tensor scores)
  dispatch: {CPU: dv_log_probabilities_cpu}
  reference: log_probabilities_reference
  contiguous: true
  batching: along
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [3, 2], dim: 0}
    - {self: [], dim: 0}

- func: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  test:
    domain: {output: [-2, 0]}
    samples:
    - {grad_output: [2, 3], output: [2, 3], dim: 1, input_dtype: torch.float64}

- func: _log_softmax_gradient(Tensor grad_output, Tensor output, Tensor? scores, int dim) -> Tensor
  linear_in: [grad_output]
  dispatch: {CPU: dv_log_softmax_gradient_cpu}
  reference: log_softmax_gradient_reference
  contiguous: true
  batching: along
  dtypes: floating
  test:
    domain: {output: [-2, 0]}
    samples:
    - {grad_output: [2, 3], output: [2, 3], scores: None, dim: 1}

- func: _safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], dim: 1}

# A line that is all -inf gives zeros.
- func: _softmax_or_zeros(Tensor self, int dim) -> Tensor
  dispatch: {CPU: dv_softmax_or_zeros_cpu}
  reference: softmax_or_zeros_reference
  contiguous: true
  dtypes: floating
  batching: along
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [3, 2], dim: 0}
    - {self: [], dim: 0}

# ---- Matrix products ----

- func: mm(Tensor self, Tensor mat2) -> Tensor
  dispatch: {CPU: dv_mm_cpu}
  reference: mm_reference
  batching: {kind: product, as: bmm}
  dtypes: [floating, integer, complex]
  linear_in: [self, mat2]
  is: [product, accumulating]
  test:
    samples:
    - {self: [2, 3], mat2: [3, 4]}
    - {self: [2, 0], mat2: [0, 3]}

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  dispatch: {CPU: dv_addmm_cpu}
  reference: addmm_reference
  batching: {kind: product, as: baddbmm}
  dtypes: [floating, integer, complex]
  linear_in: [[self, mat1], [self, mat2]]
  is: product
  test:
    samples:
    - {self: [4], mat1: [2, 3], mat2: [3, 4]}
    - {self: [2, 2], mat1: [2, 3], mat2: [3, 2], beta: 0.5, alpha: -2}

# A product that reads either matrix as its transpose, so that a layer and its gradients make no views.
- func: _turned_mm(Tensor left, Tensor right, Tensor? bias, bool turns_left, bool turns_right) -> Tensor
  dispatch: {CPU: dv_turned_mm_cpu}
  reference: turned_mm_reference
  batching: {kind: substitute, as: _turned_mm_by_views}
  dtypes: [floating, integer, complex]
  linear_in: [[bias, left], [bias, right]]
  is: [product, accumulating]
  test:
    samples:
    - {left: [2, 3], right: [4, 3], bias: [4], turns_left: False, turns_right: True}
    - {left: [2, 3], right: [3, 4], bias: None, turns_left: False, turns_right: False}
    - {left: [3, 2], right: [3, 4], bias: [], turns_left: True, turns_right: False}
    - {left: [3, 2], right: [1, 3], bias: [1], turns_left: True, turns_right: True}

- func: _turned_mm_by_views(Tensor left, Tensor right, Tensor? bias, bool turns_left, bool turns_right) -> Tensor
  sparse_form_of: _turned_mm
  test:
    samples:
    - {left: "sample_sparse([3, 4], 2)", right: [2, 4], bias: [2], turns_left: False, turns_right: True}
    - {left: [3, 2], right: [3, 4], bias: None, turns_left: True, turns_right: False}

- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  sparse: true
  is: product
  test:
    samples:
    - {input: [2, 3], weight: [4, 3], bias: [4]}
    - {input: [2, 2, 3], weight: [2, 3], bias: None}
    - {input: [3], weight: [3], bias: []}

- func: bmm(Tensor self, Tensor mat2) -> Tensor
  dispatch: {CPU: dv_bmm_cpu}
  reference: bmm_reference
  batching: product
  dtypes: [floating, integer, complex]
  linear_in: [self, mat2]
  test:
    samples:
    - {self: [2, 2, 3], mat2: [2, 3, 2]}

- func: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  dispatch: {CPU: dv_baddbmm_cpu}
  reference: baddbmm_reference
  batching: product
  dtypes: [floating, integer, complex]
  linear_in: [[self, batch1], [self, batch2]]
  test:
    samples:
    - {self: [2], batch1: [2, 2, 3], batch2: [2, 3, 2], beta: 0.5, alpha: -2}

- func: addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  linear_in: [[self, batch1], [self, batch2]]
  test:
    samples:
    - {self: [2], batch1: [2, 2, 3], batch2: [2, 3, 2], beta: 0.5, alpha: -2}

- func: mv(Tensor self, Tensor vec) -> Tensor
  sparse: true
  linear_in: [self, vec]
  test:
    samples:
    - {self: [2, 3], vec: [3]}

- func: addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  sparse: true
  linear_in: [[self, mat], [self, vec]]
  test:
    samples:
    - {self: [2], mat: [2, 3], vec: [3], beta: 0.5, alpha: -2}

- func: dot(Tensor self, Tensor tensor) -> Tensor
  linear_in: [self, tensor]
  test:
    samples:
    - {self: [3], tensor: [3]}

- func: vdot(Tensor self, Tensor other) -> Tensor
  linear_in: [self, other]
  test:
    samples:
    - {self: [3], other: [3]}

- func: outer(Tensor self, Tensor vec2) -> Tensor
  linear_in: [self, vec2]
  test:
    samples:
    - {self: [2], vec2: [3]}

- func: addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  linear_in: [[self, vec1], [self, vec2]]
  test:
    samples:
    - {self: [3], vec1: [2], vec2: [3], beta: 0.5, alpha: -2}
    - {self: [2, 3], vec1: [2], vec2: [3], beta: 0}

- func: matmul(Tensor self, Tensor other) -> Tensor
  sparse: true
  linear_in: [self, other]
  is: product
  test:
    samples:
    - {self: [3], other: [3]}
    - {self: [2, 2, 3], other: [3, 2]}
    - {self: [3], other: [2, 3, 2]}
    - {self: [2, 1, 1, 2], other: [3, 2, 2]}

- func: kron(Tensor self, Tensor other) -> Tensor
  linear_in: [self, other]
  test:
    samples:
    - {self: [2], other: [2, 3]}

- func: linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor
  linear_in: [self, other]

- func: tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor
  linear_in: [self, other]
  test:
    samples:
    - {self: [2, 3, 1], other: [2, 2, 3], dims_self: [1, -1], dims_other: [2, 0]}

- func: _trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, int[] sumdim, int unroll_dim=1) -> Tensor
  test:
    samples:
    - {i1: [2, 3], i2: [2, 3, 2], i3: [2, 2], expand1: [1, 3], expand2: [0], expand3: [1, 2], sumdim: [2, 3]}

- func: bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
  test:
    samples:
    - {input1: [2, 3], input2: [2, 2], weight: [2, 3, 2], bias: [2]}

- func: cross(Tensor self, Tensor other, int? dim=None) -> Tensor
  linear_in: [self, other]
  test:
    samples:
    - {self: [2, 3], other: [1, 3]}
    - {self: [3, 3], other: [3, 3], dim: -1}

# The bytes of a string, for scripts that read one.
- func: _character_codes(str text) -> int[]
  dispatch: {CPU: dv_character_codes_cpu}

- func: einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor
  test:
    samples:
    - {equation: "'bij,bjk->bki'", tensors: [[2, 2, 3], [1, 3, 2]]}
    - {equation: "'...ii,j,...j'", tensors: [[2, 2, 2], [3], [3]]}
    - {equation: "'i,j'", tensors: [[2], [3]]}

- func: inner(Tensor self, Tensor other) -> Tensor
  linear_in: [self, other]

- func: linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor
  fuse_reductions: true

- func: linalg_multi_dot(Tensor[] tensors) -> Tensor
  test:
    samples:
    - {tensors: [[2], [2, 3], [3, 1], [1, 2]]}

# ---- Sparse tensors ----

- func: sparse_coo_tensor.indices_size(Tensor indices, Tensor values, int[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool? is_coalesced=None) -> Tensor
  c_name: sparse_coo_tensor
  test:
    samples:
    - {indices: "sample_indices([3, 4], 5)", values: [5], size: [3, 4]}
    - {indices: "sample_indices([3, 4], 5)", values: [5, 2], size: [3, 4, 2]}
    - {indices: "zeros([2, 0], dtype=torch.int64)", values: [0], size: [3, 4]}

- func: to_sparse(Tensor self, *, Layout? layout=None, int[2]? blocksize=None, int? dense_dim=None) -> Tensor
  sparse: true
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 3], dense_dim: 1}
    - {self: []}

- func: to_sparse.sparse_dim(Tensor self, int sparse_dim) -> Tensor
  sparse: true
  linear_in: [self]
  test:
    samples:
    - {self: [2, 3, 2], sparse_dim: 2}

- func: to_dense(Tensor self, ScalarType? dtype=None, *, bool? masked_grad=None) -> Tensor
  sparse: true
  linear_in: [self]
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([2, 3, 2], 2)"}
    - {self: [2]}

- func: coalesce(Tensor(a) self) -> Tensor(a)
  sparse: true
  linear_in: [self]
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([2, 3, 2], 2)"}

- func: indices(Tensor(a) self) -> Tensor(a)
  sparse: true

- func: values(Tensor(a) self) -> Tensor(a)
  sparse: true
  linear_in: [self]
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2).coalesce()"}

- func: sparse_mask(Tensor self, Tensor mask) -> Tensor
  sparse: true
  test:
    samples:
    - {self: [3, 4], mask: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([3, 4], 2)", mask: "sample_sparse([3, 4], 1)"}
    - {self: "sample_sparse([3, 4], 1)", mask: "sample_sparse([3, 4], 2)"}

- func: sparse_dim(Tensor self) -> int
  dispatch: {CPU: dv_sparse_dim_cpu}
  sparse: true
  metadata_only: [self]

- func: dense_dim(Tensor self) -> int
  dispatch: {CPU: dv_dense_dim_cpu}
  sparse: true
  metadata_only: [self]

- func: is_coalesced(Tensor self) -> bool
  dispatch: {CPU: dv_is_coalesced_cpu}
  sparse: true
  metadata_only: [self]

- func: _nnz(Tensor self) -> int
  c_name: nnz
  dispatch: {CPU: dv_nnz_cpu}
  sparse: true

- func: _indices(Tensor self) -> Tensor
  c_name: stored_indices
  dispatch: {CPU: dv_stored_indices_cpu}
  sparse: true

- func: _values(Tensor self) -> Tensor
  c_name: stored_values
  dispatch: {CPU: dv_stored_values_cpu}
  sparse: true

- func: _sparse_from(Tensor indices, Tensor values, int[] size) -> Tensor
  dispatch: {CPU: dv_sparse_from_cpu}
  ahead_of_time: false
  calls: [_with_values, to_dense]
  dtypes: {indices: [int32, int64]}
  complex: true
  test:
    samples:
    - {indices: "sample_indices([3, 4], 5)", values: [5, 2], size: [3, 4, 2]}

# Shares the indices of `self`, whose own values it does not read.
- func: _with_values(Tensor self, Tensor values) -> Tensor
  dispatch: {CPU: dv_with_values_cpu}
  ahead_of_time: false
  sparse: [self]
  complex: true
  test:
    samples:
    - {self: "randn([3, 2], dtype=torch.float64).to_sparse(1)", values: [3, 2]}

# Only in a coalesced tensor are the stored values a function of its elements, and differentiable.
- func: _sparse_values(Tensor self) -> Tensor
  dispatch: {CPU: dv_stored_values_cpu}
  sparse: true
  complex: true
  test:
    samples:
    - {self: "sample_sparse([2, 3, 2], 2).coalesce()"}

- func: _sparse_merge(Tensor self) -> Tensor
  sparse: true
  complex: true
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([2, 3, 2], 2)"}

- func: _sparse_parts(Tensor self, int sparse_dim) -> (Tensor indices, Tensor values)
  sparse: true
  test:
    samples:
    - {self: "sample_sparse([3, 4], 1)", sparse_dim: 2}

# The elements, or blocks of them, that the columns of `indices` name.
- func: _elements_at(Tensor self, Tensor indices) -> Tensor
  sparse: [self]
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", indices: "sample_indices([3, 4], 5)"}
    - {self: [3, 4, 2], indices: "sample_indices([3, 4], 5)"}

# Every (i, j) with keys[i] == sorted_keys[j], in order.
- func: _matching_pairs(Tensor keys, Tensor sorted_keys) -> (Tensor first, Tensor second)
  dispatch: {CPU: dv_matching_pairs_cpu}
  dtypes: int64
  contiguous: true

# A sparse matrix that is not hybrid, or its transpose, times `dense`.
- func: _scattered_product(Tensor self, Tensor dense, bool transposed) -> Tensor
  sparse: [self]
  ahead_of_time: false
  complex: true
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", dense: [4, 2], transposed: False}
    - {self: "sample_sparse([3, 4], 2)", dense: [3, 2], transposed: True}

- func: _sparse_sparse_matmul(Tensor self, Tensor other) -> Tensor
  sparse: true
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: "sample_sparse([4, 2], 2)"}
    - {self: "sample_sparse([3, 4], 1)", other: "sample_sparse([4, 2], 2)"}

- func: _sparse_mm(Tensor sparse, Tensor dense) -> Tensor
  sparse_form_of: mm
  test:
    samples:
    - {sparse: "sample_sparse([3, 4], 2)", dense: [4, 2]}
    - {sparse: "sample_sparse([3, 4], 1)", dense: [4, 1]}
    - {sparse: [2, 3], dense: "sample_sparse([3, 4], 2)"}

- func: _sparse_addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  sparse_form_of: addmm
  test:
    samples:
    - {self: [2], mat1: "sample_sparse([3, 4], 2)", mat2: [4, 2], beta: 0.5, alpha: -2}
    - {self: "sample_sparse([3, 4], 2)", mat1: [3, 3], mat2: "sample_sparse([3, 4], 2)", beta: 0}

- func: _sparse_add(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  sparse_form_of: add.Tensor
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: "sample_sparse([3, 4], 2)", alpha: -2}
    - {self: "sample_sparse([3, 4], 1)", other: "sample_sparse([3, 4], 2)"}
    - {self: [3, 4], other: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([3, 4], 1)", other: [4]}

- func: _sparse_sub(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  sparse_form_of: sub.Tensor
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: "sample_sparse([3, 4], 2)", alpha: 3}

- func: _sparse_mul(Tensor self, Tensor other) -> Tensor
  sparse_form_of: mul.Tensor
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([3, 4], 1)", other: "sample_sparse([3, 4], 2)"}
    - {self: [3, 4], other: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([3, 4], 1)", other: [4]}
    - {self: "sample_sparse([3, 4], 2)", other: [3, 1]}
    - {self: "sample_sparse([3, 4], 2)", other: []}

- func: _sparse_mul_scalar(Tensor self, Scalar other) -> Tensor
  sparse_form_of: mul.Scalar
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: 1.5}

- func: _sparse_div_scalar(Tensor self, Scalar other) -> Tensor
  sparse_form_of: div.Scalar
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)", other: 1.5}

- func: _sparse_neg(Tensor self) -> Tensor
  sparse_form_of: neg
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}

- func: _sparse_conj(Tensor self) -> Tensor
  sparse_form_of: conj_physical
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}

- func: _sparse_total(Tensor self, *, ScalarType? dtype=None) -> Tensor
  sparse_form_of: sum
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([2, 3, 2], 2)"}

- func: _sparse_t(Tensor self) -> Tensor
  sparse_form_of: t
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}
    - {self: "sample_sparse([3, 4], 1)"}

- func: _sparse_transpose(Tensor self, int dim0, int dim1) -> Tensor
  sparse_form_of: transpose.int
  test:
    samples:
    - {self: "sample_sparse([2, 3, 2], 2)", dim0: 0, dim1: 1}
    - {self: "sample_sparse([2, 3, 2], 2)", dim0: -1, dim1: 0}

- func: _sparse_to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  sparse_form_of: _to_copy
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}

- func: _sparse_clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  dispatch: {CPU: dv_sparse_alias_cpu}
  sparse_form_of: clone
  complex: true
  test:
    samples:
    - {self: "sample_sparse([3, 4], 2)"}

- func: _sparse_detach(Tensor self) -> Tensor
  dispatch: {CPU: dv_sparse_alias_cpu}
  sparse_form_of: detach

# ---- Linear systems, inverses and determinants ----

- func: mT(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: mH(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: adjoint(Tensor(a) self) -> Tensor(a)
  linear_in: [self]

- func: linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  dispatch: {CPU: dv_linalg_solve_triangular_cpu}
  reference: linalg_solve_triangular_reference
  batching: {kind: broadcast, rank: 2}
  dtypes: [floating, complex]
  test:
    domain: {self: [1, 2]}
    samples:
    - {self: [3, 3], B: [2, 3, 1], upper: true}
    - {self: [2, 2, 2], B: [3, 2], upper: false, left: false}
    - {self: [3, 3], B: [3, 2], upper: false, unitriangular: true}

- func: triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)
  test:
    domain: {A: [1, 2]}
    samples:
    - {self: [2, 2, 1], A: [2, 2], transpose: true}

- func: cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor
  test:
    domain: {input2: [1, 2]}
    samples:
    - {self: [2, 3], input2: [2, 2]}
    - {self: [2, 1], input2: [2, 2, 2], upper: true}

- func: _triangular_inverse(Tensor self, bool upper) -> Tensor
  dispatch: {CPU: dv_triangular_inverse_cpu}
  reference: triangular_inverse_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    domain: [1, 2]
    samples:
    - {self: [3, 3], upper: false}
    - {self: [2, 2, 2], upper: true}

- func: cholesky_inverse(Tensor self, bool upper=False) -> Tensor
  test:
    domain: [1, 2]
    samples:
    - {self: [3, 3]}
    - {self: [2, 2, 2], upper: true}

# The order in which the swaps of an LU factorisation leave the rows, or the order that undoes it.
- func: _pivot_order(Tensor pivots, int rows, bool inverse) -> Tensor
  dispatch: {CPU: dv_pivot_order_cpu}
  reference: pivot_order_reference
  batching: {kind: trailing, rank: 1}
  dtypes: int32
  contiguous: true

- func: linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> Tensor
  test:
    domain: {LU: [1, 2]}
    samples:
    - {LU: [3, 3], pivots: "full([3], 3, dtype=torch.int32)", B: [2, 3, 1]}
    - {LU: [3, 3], pivots: "full([3], 3, dtype=torch.int32)", B: [1, 3], left: false}

# Solves with A or its adjoint. Given A's factors it reads only those, so that derivatives of every
# order share one factorisation.
- func: _solve_factored(Tensor A, Tensor B, Tensor? LU, Tensor? pivots, bool left, bool adjoint) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: {A: [floating, complex], B: [floating, complex], LU: [floating, complex], pivots: int32}
  test:
    samples:
    - {A: &pivoted "rand([3, 3], dtype=torch.float64) + 4 * eye(3).roll([1], [0])", B: [3, 2], left: true, adjoint: true}
    - {A: *pivoted, B: [2, 3], left: false, adjoint: true}

- func: linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor
  test:
    samples:
    - {A: *pivoted, B: [2, 3, 2]}
    - {A: *pivoted, B: [2, 3], left: false}
    - {A: "rand([2, 2, 2], dtype=torch.float64) + 2 * eye(2)", B: [2, 2]}

- func: linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *pivoted}

- func: linalg_inv(Tensor A) -> Tensor
  test:
    samples:
    - {A: "rand([2, 2, 2], dtype=torch.float64) + 2 * eye(2)"}

- func: linalg_matrix_power(Tensor self, int n) -> Tensor
  test:
    domain: [-1, 1]
    samples:
    - {self: [2, 2, 2], n: 6}
    - {self: [2, 2], n: 0}
    - {self: *pivoted, n: -2}

# The largest magnitude in each matrix, or 1 for a matrix of zeros: a constant to rescale it by.
- func: _matrix_scale(Tensor self) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]

- func: _matrix_exponential(Tensor self) -> Tensor
  dispatch: {CPU: dv_matrix_exponential_cpu}
  reference: matrix_exponential_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [3, 3]}

- func: linalg_matrix_exp(Tensor self) -> Tensor
  test:
    samples:
    - {self: [2, 2, 2]}
    - {self: [1, 1]}

- func: linalg_det(Tensor A) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: [2, 3, 3]}
    - {A: "rand([3, 1], dtype=torch.float64).expand([3, 3]).clone()"}

- func: _cofactors(Tensor A) -> Tensor
  dispatch: {CPU: dv_cofactors_cpu}
  reference: cofactors_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: [3, 3]}
    - {A: "rand([4, 4], dtype=torch.float64).triu(1)"}

# The derivative of `_cofactors` along E.
- func: _cofactor_tangent(Tensor A, Tensor E) -> Tensor
  dispatch: {CPU: dv_cofactor_tangent_cpu}
  reference: cofactor_tangent_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: [3, 3], E: [3, 3]}

- func: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *pivoted}
    - {A: "rand([2, 2, 2], dtype=torch.float64) + 2 * eye(2).flip([0])"}

- func: logdet(Tensor self) -> Tensor
  test:
    samples:
    - {self: *pivoted}

- func: linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor result, Tensor info)
  test:
    samples:
    - {A: *pivoted, B: [3, 2]}

- func: lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor
  test:
    samples:
    - {self: [3, 2], LU_data: "rand([3, 3], dtype=torch.float64) + 3 * eye(3)", LU_pivots: "full([3], 3, dtype=torch.int32)"}

- func: linalg_tensorinv(Tensor self, int ind=2) -> Tensor
  test:
    samples:
    - {self: "(rand([4, 4], dtype=torch.float64) + 4 * eye(4)).view([2, 2, 4])"}

- func: linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor
  test:
    samples:
    - {self: "(rand([4, 4], dtype=torch.float64) + 4 * eye(4)).view([4, 2, 2])", other: [2, 2], dims: [0]}

- func: matrix_exp(Tensor self) -> Tensor
  test:
    samples:
    - {self: [2, 2]}

- func: linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor
  test:
    samples:
    - {x: [2, 3], N: 4}

# ---- Factorisations ----

- func: linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
  dispatch: {CPU: dv_linalg_cholesky_ex_cpu}
  reference: linalg_cholesky_ex_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    structure: {self: symmetric}
    samples:
    - {self: "rand([3, 3], dtype=torch.float64) + 5 * eye(3)"}
    - {self: "rand([2, 2, 2], dtype=torch.float64) + 4 * eye(2)", upper: true}

- func: linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor
  test:
    structure: {self: symmetric}
    samples:
    - {self: "rand([2, 2], dtype=torch.float64) + 4 * eye(2)"}

- func: linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
  dispatch: {CPU: dv_linalg_lu_factor_ex_cpu}
  reference: linalg_lu_factor_ex_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *pivoted}
    - {A: &wide "rand([2, 2, 3], dtype=torch.float64) + eye(2, 3).flip([0]) * arange(3, 12, 3)"}
    - {A: &tall "rand([3, 2], dtype=torch.float64) + eye(3, 2).flip([1]) * arange(3, 9, 3)"}

- func: linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)
  test:
    samples:
    - {A: *wide}

- func: lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) -> (Tensor P, Tensor L, Tensor U)
  test:
    samples:
    - {LU_data: [2, 3], LU_pivots: "full([2], 2, dtype=torch.int32)"}

- func: linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)
  test:
    samples:
    - {A: *tall}

- func: linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
  dispatch: {CPU: dv_linalg_qr_cpu}
  reference: linalg_qr_reference
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *tall}
    - {A: *wide, mode: "'complete'"}
    - {A: *pivoted, mode: "'r'"}

- func: linalg_householder_product(Tensor input, Tensor tau) -> Tensor
  dtypes: [floating, complex]
  test:
    samples:
    - {input: [2, 3, 2], tau: [2, 2]}

- func: ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [3, 2], input2: [2], input3: [3, 2]}
    - {self: [3, 2], input2: [2], input3: [1, 3], left: False}

# ---- Eigenvalues and singular values ----

# These three leave the signs or phases of vectors to LAPACK. The ops that call them fix those.
- func: _hermitian_eigen(Tensor self, str UPLO) -> (Tensor values, Tensor vectors)
  dispatch: {CPU: dv_hermitian_eigen_cpu}
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]

- func: _general_eigen(Tensor self) -> (Tensor values, Tensor vectors)
  dispatch: {CPU: dv_general_eigen_cpu}
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]

- func: _singular_triplets(Tensor A, bool full_matrices) -> (Tensor U, Tensor S, Tensor Vh)
  dispatch: {CPU: dv_singular_triplets_cpu}
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]

- func: linalg_eigh(Tensor self, str UPLO="L") -> (Tensor eigenvalues, Tensor eigenvectors)
  dtypes: [floating, complex]
  test:
    structure: {self: symmetric}
    samples:
    - {self: &spread "rand([3, 3], dtype=torch.float64) + arange(3, 12, 3).diag()"}
    - {self: "rand([2, 2, 2], dtype=torch.float64) + 3 * arange(2).diag()", UPLO: "'U'"}

- func: linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor
  dispatch: {CPU: dv_linalg_eigvalsh_cpu}
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    structure: {self: symmetric}
    samples:
    - {self: *spread}

- func: linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)
  dtypes: [floating, complex]
  test:
    samples:
    - {self: *spread}
    - {self: "rand([2, 2, 2], dtype=torch.float64) + 4 * ones([2, 2]).triu(1) - 2 * ones([2, 2]).tril(-1)"}

- func: linalg_eigvals(Tensor self) -> Tensor
  test:
    samples:
    - {self: *spread}

- func: linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, Tensor Vh)
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *spread}
    - {A: "rand([4, 2], dtype=torch.float64) + eye(4, 2) * arange(3, 9, 3)", full_matrices: false}
    - {A: *tall}
    - {A: *wide}

- func: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  dispatch: {CPU: dv_linalg_svdvals_cpu}
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *tall}
    - {A: *wide}

- func: _anchored_eigh(Tensor self, str UPLO) -> (Tensor values, Tensor vectors)
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    structure: {self: symmetric}
    samples:
    - {self: *spread, UPLO: "'L'"}

- func: _anchored_eig(Tensor self) -> (Tensor values, Tensor vectors)
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {self: *spread}

- func: _anchored_svd(Tensor A, bool full_matrices) -> (Tensor U, Tensor S, Tensor Vh)
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *spread, full_matrices: true}

# A copy of `self`, the gradient of eigenvalues or singular values.
- func: _gradient_of_values(Tensor self, Tensor values, bool is_zero_repeated) -> Tensor
  linear_in: [self]
  batching: {kind: trailing, rank: 1}
  dtypes: [floating, complex]
  test:
    samples:
    - {self: [2, 3], values: [2, 3], is_zero_repeated: true}

# See bordered.dv. The kinds "hermitian", "general" and "singular" say which decomposition of A the
# values and vectors are, and solve by it. With "unrelated" they may be anything.
- func: _solve_bordered(Tensor A, Tensor values, Tensor vectors, Tensor sides, Tensor overlaps, str kind, bool adjoint) -> (Tensor solutions, Tensor multipliers)
  linear_in: [[sides, overlaps]]
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {A: *spread, values: &near_spread "rand([1, 3], dtype=torch.float64) + arange(3, 12, 3)", vectors: &near_axes "rand([3, 3], dtype=torch.float64) + 3 * eye(3)", sides: [3, 3], overlaps: [1, 3], kind: "'unrelated'", adjoint: false}
    - {A: *spread, values: *near_spread, vectors: *near_axes, sides: [3, 3], overlaps: [1, 3], kind: "'unrelated'", adjoint: true}

# `conditions` has the condition number of the eigenvalue of A that is nearest to each value.
- func: _solve_in_schur_form(Tensor A, Tensor values, Tensor vectors, Tensor sides, Tensor overlaps) -> (Tensor solutions, Tensor multipliers, Tensor conditions)
  dispatch: {CPU: dv_solve_in_schur_form_cpu}
  dtypes: [floating, complex]

- func: linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  c_name: linalg_matrix_rank

- func: linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  c_name: linalg_pinv
  test:
    samples:
    - {self: *tall}
    - {self: *wide}
    - {self: &gapped "sample_with_gap(4, 3)", rtol: 0.5}
    - {self: "sample_with_gap(3, 4)", atol: 6.0}

# Differentiated as a function of a Hermitian matrix, on which it is the identity.
- func: _mirrored_lower(Tensor self) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    structure: {self: symmetric}
    samples:
    - {self: [2, 3, 3]}

- func: _across_cutoff(Tensor E, Tensor A, float? atol, float? rtol) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: [floating, complex]
  test:
    samples:
    - {E: [4, 3], A: *gapped, atol: None, rtol: 0.5}

- func: linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, bool hermitian=False) -> Tensor
  dtypes: {self: [floating, complex], atol: floating, rtol: floating}
  test:
    samples:
    - {self: *gapped, atol: None, rtol: "scalar_tensor(0.5)"}

- func: linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor
  c_name: linalg_pinv_rcond
  test:
    samples:
    - {self: *gapped, rcond: 0.5}

- func: linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor
  test:
    samples:
    - {self: *gapped, rcond: "scalar_tensor(0.5)"}

- func: pinverse(Tensor self, float rcond=1e-15) -> Tensor
  test:
    samples:
    - {self: *tall}

- func: linalg_lstsq(Tensor self, Tensor b, float? rcond=None, *, str? driver=None) -> (Tensor solution, Tensor residuals, Tensor rank, Tensor singular_values)
  dtypes: [floating, complex]
  test:
    samples:
    - {self: *tall, b: [3, 2], driver: "'gels'"}
    - {self: *wide, b: [2, 2]}

- func: linalg_cond(Tensor self, Scalar? p=None) -> Tensor
  test:
    samples:
    - {self: *tall}
    - {self: *pivoted, p: 1}

- func: linalg_cond.p_str(Tensor self, str p) -> Tensor
  test:
    samples:
    - {self: *pivoted, p: "'fro'"}

# ---- Fourier transforms ----

# `normalization` is how many times the result is divided by the square root of the length.
- func: _fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor
  dispatch: {CPU: dv_fft_c2c_cpu}
  batching: along
  dtypes: complex
  contiguous: true
  test:
    samples:
    - {self: [2, 3], dim: [0, -1], normalization: 1, forward: true}
    - {self: [5, 2], dim: [0], normalization: 2, forward: false}

- func: _fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor
  dispatch: {CPU: dv_fft_r2c_cpu}
  batching: along
  dtypes: floating
  contiguous: true
  test:
    samples:
    - {self: [3, 4], dim: [0, 1], normalization: 1, onesided: true}
    - {self: [5, 2], dim: [-2], normalization: 0, onesided: true}
    - {self: [2, 3], dim: [1], normalization: 2, onesided: false}

- func: _fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor
  dispatch: {CPU: dv_fft_c2r_cpu}
  batching: along
  dtypes: complex
  contiguous: true
  test:
    samples:
    - {self: [3, 3], dim: [0, 1], normalization: 1, last_dim_size: 4}
    - {self: [3, 2], dim: [-2], normalization: 2, last_dim_size: 5}

- func: fft_fft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_fft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_fftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'ortho'"}

- func: fft_ifft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_ifft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_ifftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'forward'"}

- func: fft_rfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_rfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_rfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'forward'"}

- func: fft_irfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_irfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_irfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'ortho'"}

- func: fft_hfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_hfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_hfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'backward'"}

- func: fft_ihfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor

- func: fft_ihfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2,-1], str? norm=None) -> Tensor

- func: fft_ihfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  test:
    samples:
    - {self: [3, 2], s: [3, 2], dim: [1, 0], norm: "'ortho'"}

- func: fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor

- func: fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor

- func: fft_fftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: fft_rfftfreq(int n, float d=1.0, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

# This comes first, so that `stft` with no overload named centres its frames, as `torch.stft` does.
- func: stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  test:
    samples:
    - {self: [6], n_fft: 4, hop_length: 2, window: [4], return_complex: True}

- func: stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  test:
    samples:
    - {self: [2, 6], n_fft: 4, hop_length: 2, win_length: 3, window: [3], normalized: True, return_complex: True}

# ---- Convolution ----

# Each of these three makes one of the image, the weight and the output, of `shape`, from the others.
- func: _convolve(Tensor image, Tensor weight, Tensor? bias, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  dispatch: {CPU: dv_convolve_cpu}
  reference: convolve_reference
  batching: {kind: merge, shape: shape, shared: [weight, bias]}
  contiguous: true
  dtypes: [floating, integer, complex]
  test:
    samples:
    - {image: [2, 2, 5], weight: [4, 1, 2], bias: [4], shape: [2, 4, 3], stride: [2], padding: [1], dilation: [2], groups: 2}

- func: _convolve_to_image(Tensor output, Tensor weight, Tensor? bias, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  dispatch: {CPU: dv_convolve_to_image_cpu}
  reference: convolve_to_image_reference
  batching: {kind: merge, shape: shape, shared: [weight, bias]}
  contiguous: true
  dtypes: [floating, integer, complex]
  test:
    samples:
    - {output: [2, 4, 3], weight: [4, 1, 2], bias: [2], shape: [2, 2, 5], stride: [2], padding: [1], dilation: [2], groups: 2}

- func: _convolve_to_weight(Tensor output, Tensor image, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  dispatch: {CPU: dv_convolve_to_weight_cpu}
  reference: convolve_to_weight_reference
  contiguous: true
  dtypes: [floating, integer, complex]
  test:
    samples:
    - {output: [2, 4, 3], image: [2, 2, 5], shape: [4, 1, 2], stride: [2], padding: [1], dilation: [2], groups: 2}

- func: convolution(Tensor input, Tensor weight, Tensor? bias, SymInt[] stride, SymInt[] padding, SymInt[] dilation, bool transposed, SymInt[] output_padding, SymInt groups) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3, 4], weight: [2, 2, 2, 2], bias: [2], stride: [1, 2], padding: [1], dilation: [2, 1], transposed: False, output_padding: [0], groups: 1}
    - {input: [2, 2, 3], weight: [2, 2, 2], bias: None, stride: [1], padding: [1], dilation: [3], transposed: True, output_padding: [2], groups: 2}

- func: conv1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] padding=0, SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [2, 5], weight: [3, 2, 2], bias: [3], stride: [2]}
    - {input: [0, 2, 5], weight: [3, 2, 2], bias: None}

- func: conv2d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3, 3], weight: [2, 1, 2, 2], bias: [2], groups: 2}

- func: conv3d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] padding=0, SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3, 2], weight: [1, 1, 2, 2, 1], bias: None, padding: [1, 0, 0]}

- func: conv_transpose1d(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, SymInt[1] padding=0, SymInt[1] output_padding=0, SymInt groups=1, SymInt[1] dilation=1) -> Tensor
  test:
    samples:
    - {input: [2, 3], weight: [2, 1, 2], bias: [1], stride: [2], output_padding: [1]}

- func: conv_transpose2d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, SymInt[2] padding=0, SymInt[2] output_padding=0, SymInt groups=1, SymInt[2] dilation=1) -> Tensor
  c_name: conv_transpose2d
  test:
    samples:
    - {input: [1, 2, 2, 2], weight: [2, 1, 2, 3], bias: [1], padding: [0, 1]}

- func: conv_transpose3d.input(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, SymInt[3] padding=0, SymInt[3] output_padding=0, SymInt groups=1, SymInt[3] dilation=1) -> Tensor
  c_name: conv_transpose3d
  test:
    samples:
    - {input: [1, 2, 1, 2], weight: [1, 1, 2, 2, 1], bias: None}

# Patches have shape [batch, channels, taps, windows]. `counts` has the windows along each axis.
- func: _extract_patches(Tensor self, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  dispatch: {CPU: dv_extract_patches_cpu}
  reference: extract_patches_reference
  batching: merge
  contiguous: true
  test:
    samples:
    - {self: [1, 2, 5], counts: [3], kernel_size: [2], stride: [2], padding: [1], dilation: [2]}

- func: _add_patches(Tensor self, int[] shape, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  dispatch: {CPU: dv_add_patches_cpu}
  reference: add_patches_reference
  batching: {kind: merge, shape: shape}
  contiguous: true
  test:
    samples:
    - {self: [1, 2, 2, 3], shape: [1, 2, 5], counts: [3], kernel_size: [2], stride: [2], padding: [1], dilation: [2]}

- func: im2col(Tensor self, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  test:
    samples:
    - {self: [2, 3, 3], kernel_size: [2, 2], dilation: [1, 2], padding: [0, 1], stride: [1, 2]}

- func: col2im(Tensor self, SymInt[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  test:
    samples:
    - {self: [8, 4], output_size: [3, 3], kernel_size: [2, 2], dilation: [1, 2], padding: [0, 1], stride: [1, 2]}

- func: conv1d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[1] stride=1, str padding="valid", SymInt[1] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [1, 2, 4], weight: [1, 2, 2], bias: [1], padding: "'same'"}

- func: conv2d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[2] stride=1, str padding="valid", SymInt[2] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [1, 3, 3], weight: [2, 1, 2, 3], bias: None, padding: "'same'"}

- func: conv3d.padding(Tensor input, Tensor weight, Tensor? bias=None, SymInt[3] stride=1, str padding="valid", SymInt[3] dilation=1, SymInt groups=1) -> Tensor
  test:
    samples:
    - {input: [1, 2, 2, 3], weight: [1, 1, 2, 1, 2], bias: None}

# ---- Pooling and upsampling ----

# Positions in the flattened planes, with shape [batch, channels, windows].
- func: _window_argmax(Tensor self, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  dispatch: {CPU: dv_window_argmax_cpu}
  reference: window_argmax_reference
  batching: merge
  contiguous: true

- func: _adaptive_argmax(Tensor self, int[] counts) -> Tensor
  dispatch: {CPU: dv_adaptive_argmax_cpu}
  reference: adaptive_argmax_reference
  batching: merge
  contiguous: true

- func: max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [2, 6], kernel_size: [3], stride: [2], padding: [1], ceil_mode: True}

- func: max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [1, 1, 4, 3], kernel_size: [2, 2], stride: [1, 1], dilation: [2, 1]}

- func: max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [1, 2, 3, 4], kernel_size: [2, 1, 2]}

- func: max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> Tensor
  test:
    samples:
    - {self: [2, 6], kernel_size: [3], stride: [2], padding: [1], ceil_mode: True}

- func: max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> Tensor
  test:
    samples:
    - {self: [1, 1, 4, 3], kernel_size: [2, 2], stride: [1, 1], dilation: [2, 1]}

- func: max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3, 4], kernel_size: [2, 1, 2]}

- func: adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [2, 5], output_size: [3]}

- func: adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [1, 1, 3, 4], output_size: [4, 2]}

- func: adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)
  test:
    samples:
    - {self: [1, 2, 3, 2], output_size: [1, 2, 2]}

# These two take `dim` from `length` elements to `count`, or back as their own adjoints.
- func: _average_along(Tensor self, int dim, int length, int count, int kernel_size, int stride, int padding, bool count_include_pad, int? divisor, bool adjoint) -> Tensor
  dispatch: {CPU: dv_average_along_cpu}
  reference: average_along_reference
  batching: along
  contiguous: true
  dtypes: floating
  test:
    samples:
    - {self: [5, 2], dim: 0, length: 5, count: 3, kernel_size: 3, stride: 2, padding: 1, count_include_pad: False, divisor: None, adjoint: False}

- func: _interpolate_along(Tensor self, int dim, int length, int count, str mode, bool align_corners, float scale, bool adjoint) -> Tensor
  dispatch: {CPU: dv_interpolate_along_cpu}
  reference: interpolate_along_reference
  batching: along
  contiguous: true
  dtypes: floating
  test:
    samples:
    - {self: [2, 5], dim: 1, length: 3, count: 5, mode: "'cubic'", align_corners: False, scale: 0.0, adjoint: True}

- func: avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, bool ceil_mode=False, bool count_include_pad=True) -> Tensor
  test:
    samples:
    - {self: [2, 6], kernel_size: [3], stride: [2], padding: [1], ceil_mode: True}

- func: avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 4, 3], kernel_size: [3, 2], padding: [1, 1], count_include_pad: False}

- func: avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3, 4], kernel_size: [2, 1, 2], divisor_override: 3}

- func: adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor
  test:
    samples:
    - {self: [2, 5], output_size: [3]}

- func: adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  test:
    samples:
    - {self: [1, 1, 3, 4], output_size: [4, 2]}
    - {self: [2, 2, 3], output_size: [1, 1]}

- func: adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3, 2], output_size: [1, 2, 2]}

- func: upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3], output_size: [5]}

- func: upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 3, 2], output_size: [2, 5]}

- func: upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 2, 3, 2], output_size: [3, 2, 2]}

- func: upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3], output_size: [5], align_corners: False, scales: 1.7}

- func: upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 3, 2], output_size: [2, 5], align_corners: True}

- func: upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 2, 3, 2], output_size: [3, 2, 2], align_corners: False}

- func: upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 3, 2], output_size: [2, 5], align_corners: False}

- func: _adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor
  test:
    samples:
    - {self: [1, 3, 3], output_size: [2, 2]}

- func: _adaptive_avg_pool3d(Tensor self, SymInt[3] output_size) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3, 2], output_size: [1, 2, 2]}

- func: max_unpool2d(Tensor self, Tensor indices, SymInt[2] output_size) -> Tensor
  test:
    samples:
    - {self: [2, 2, 2], indices: "randint(6, [2, 2, 2])", output_size: [2, 3]}

- func: max_unpool3d(Tensor self, Tensor indices, SymInt[3] output_size, int[3] stride, int[3] padding) -> Tensor
  test:
    samples:
    - {self: [1, 1, 2, 2], indices: "randint(8, [1, 1, 2, 2])", output_size: [2, 2, 2], stride: [1, 1, 1], padding: [0, 0, 0]}

- func: _upsample_nearest_exact1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor
  test:
    samples:
    - {self: [1, 2, 3], output_size: [5]}

- func: _upsample_nearest_exact2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 3, 2], output_size: [2, 3]}

- func: _upsample_nearest_exact3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 2, 3, 2], output_size: [1, 2, 3]}

- func: _upsample_bilinear2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor
  test:
    samples:
    - {self: [1, 1, 5, 2], output_size: [2, 3], align_corners: False}

- func: upsample_nearest1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3], output_size: None, scale_factors: [1.7]}

- func: _upsample_nearest_exact1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3], output_size: None, scale_factors: [1.7]}

- func: upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 3, 2], output_size: [2, 3], scale_factors: None}

- func: _upsample_nearest_exact2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 3, 2], output_size: [2, 3], scale_factors: None}

- func: upsample_nearest3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 2, 2, 2], output_size: None, scale_factors: [1.5, 1.0, 0.5]}

- func: _upsample_nearest_exact3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 2, 2, 2], output_size: None, scale_factors: [1.5, 1.0, 0.5]}

- func: upsample_linear1d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 2, 3], output_size: None, align_corners: False, scale_factors: [1.7]}

- func: upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 3, 2], output_size: None, align_corners: False, scale_factors: [0.7, 1.5]}

- func: upsample_bicubic2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 3, 2], output_size: None, align_corners: False, scale_factors: [0.7, 1.5]}

- func: _upsample_bilinear2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 3, 2], output_size: None, align_corners: False, scale_factors: [0.7, 1.5]}

- func: upsample_trilinear3d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor
  test:
    samples:
    - {input: [1, 1, 2, 2, 2], output_size: [1, 3, 2], align_corners: True, scale_factors: None}

# `grid_sampler` at positions that are in pixels, of shape [batch, axes, ...], and with the padding
# applied to each pixel that is read. It is differentiated `orders` times along each axis.
- func: _image_samples(Tensor images, Tensor positions, int[] orders, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  dispatch: {CPU: dv_image_samples_cpu}
  reference: image_samples_reference
  dtypes: floating
  contiguous: true
  batching: merge
  test:
    samples:
    - {images: [2, 2, 2, 3], positions: [2, 2, 3, 1], orders: [0, 0], interpolation_mode: 2, padding_mode: 2, align_corners: False}
    - {images: [1, 2, 2, 1, 2], positions: [1, 3, 1, 2, 1], orders: [0, 0, 0], interpolation_mode: 0, padding_mode: 0, align_corners: False}

# Its adjoint, for images of that shape.
- func: _spread_samples(Tensor samples, Tensor positions, int[] orders, int interpolation_mode, int padding_mode, bool align_corners, int[] shape) -> Tensor
  dispatch: {CPU: dv_spread_samples_cpu}
  reference: spread_samples_reference
  dtypes: floating
  contiguous: true
  batching: {kind: merge, shape: shape}
  test:
    samples:
    - {samples: [2, 2, 3, 1], positions: [2, 2, 3, 1], orders: [0, 0], interpolation_mode: 2, padding_mode: 2, align_corners: False, shape: [2, 2, 2, 3]}
    - {samples: [1, 2, 1, 2, 1], positions: [1, 3, 1, 2, 1], orders: [0, 0, 0], interpolation_mode: 0, padding_mode: 0, align_corners: False, shape: [1, 2, 2, 1, 2]}

- func: grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  dtypes: floating
  test:
    samples:
    - {input: [1, 2, 3, 3], grid: [1, 2, 2, 2], interpolation_mode: 0, padding_mode: 0, align_corners: False}
    - {input: [1, 1, 3, 2], grid: [1, 2, 2, 2], interpolation_mode: 1, padding_mode: 1, align_corners: True}

- func: grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  test:
    samples:
    - {input: [2, 1, 3, 3], grid: [2, 1, 2, 2], interpolation_mode: 2, padding_mode: 2, align_corners: False}

- func: grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  test:
    samples:
    - {input: [1, 1, 2, 2, 3], grid: [1, 1, 2, 1, 3], interpolation_mode: 0, padding_mode: 2, align_corners: True}

- func: affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor
  dtypes: floating
  linear_in: [theta]
  test:
    samples:
    - {theta: [2, 2, 3], size: [2, 1, 2, 3], align_corners: False}
    - {theta: [1, 3, 4], size: [1, 1, 2, 1, 2], align_corners: True}

# ---- Normalisation ----

# `self` has shape [sets, samples, groups, channels, run], and the weight and the bias [sets, 1, groups,
# channels, 1]. A row is a group of one sample, or if `pooled` of all the samples of a set. It loses its
# mean if `centred`, and is divided by the root of its mean square plus `eps`. The variance is unbiased.
- func: _normalize(Tensor self, Tensor weight, Tensor? bias, float eps, bool centred, bool pooled) -> (Tensor output, Tensor mean, Tensor inverse_deviation, Tensor variance)
  dispatch: {CPU: dv_normalize_cpu}
  reference: normalize_reference
  batching: merge
  contiguous: [self]
  dtypes: floating
  test:
    samples:
    - {self: [1, 2, 1, 4, 1], weight: [1, 1, 1, 4, 1], bias: [1, 1, 1, 4, 1], eps: 0.1, centred: True, pooled: False}
    - {self: [2, 2, 2, 1, 2], weight: [2, 1, 2, 1, 1], bias: None, eps: 0.1, centred: True, pooled: True}
    - {self: [1, 1, 2, 2, 2], weight: [1, 1, 2, 2, 1], bias: None, eps: 0.1, centred: False, pooled: False}

- func: _normalize_backward(Tensor grad_output, Tensor self, Tensor weight, float eps, bool centred, bool pooled) -> (Tensor, Tensor, Tensor)
  dispatch: {CPU: dv_normalize_backward_cpu}
  reference: normalize_backward_reference
  batching: merge
  contiguous: [self]
  dtypes: floating
  test:
    samples:
    - {grad_output: [1, 2, 1, 4, 1], self: [1, 2, 1, 4, 1], weight: [1, 1, 1, 4, 1], eps: 0.1, centred: True, pooled: False}
    - {grad_output: [1, 2, 2, 1, 2], self: [1, 2, 2, 1, 2], weight: [1, 1, 2, 1, 1], eps: 0.1, centred: False, pooled: True}

- func: layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor
  dtypes: floating
  test:
    samples:
    - {input: [2, 4], normalized_shape: [4], weight: [4], bias: [4]}
    - {input: [2, 2, 2], normalized_shape: [2, 2], weight: None, bias: [2, 2]}

- func: native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, float eps) -> (Tensor, Tensor, Tensor)
  dtypes: floating
  test:
    samples:
    - {input: [2, 4], normalized_shape: [4], weight: [4], bias: None, eps: 0.1}

- func: rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
  test:
    samples:
    - {input: [2, 4], normalized_shape: [4], weight: [4]}

- func: group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, bool cudnn_enabled=True) -> Tensor
  dtypes: floating
  test:
    samples:
    - {input: [2, 4, 2], num_groups: 2, weight: [4], bias: [4]}

- func: _normalize_channels(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float eps) -> (Tensor output, Tensor mean, Tensor inverse_deviation, Tensor variance)
  test:
    samples:
    - {input: [3, 2, 2], weight: [2], bias: [2], running_mean: None, running_var: None, training: True, eps: 0.1}

- func: native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)
  dispatch: {CompositeImplicitAutograd: dv_native_batch_norm_composite}
  reference: native_batch_norm_reference
  calls: [_normalize_channels, detach, lerp_.Scalar]
  dtypes: floating
  test:
    domain: {running_var: [0.5, 2]}
    samples:
    - {input: [3, 2, 2], weight: [2], bias: [2], running_mean: None, running_var: None, training: True, momentum: 0.1, eps: 0.1}
    - {input: [3, 2], weight: None, bias: [2], running_mean: [2], running_var: [2], training: False, momentum: 0.1, eps: 0.1}

- func: batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor
  test:
    samples:
    - {input: [3, 2, 2], weight: [2], bias: [2], running_mean: None, running_var: None, training: True, momentum: 0.1, eps: 0.1, cudnn_enabled: False}

- func: cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor
  test:
    samples:
    - {x1: [2, 3], x2: [1, 3]}

- func: native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, int group, float eps) -> (Tensor, Tensor, Tensor)
  dtypes: floating
  test:
    samples:
    - {input: [2, 4, 2], weight: [4], bias: None, N: 2, C: 4, HxW: 2, group: 2, eps: 0.1}

- func: _normalize_instances(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, float eps) -> (Tensor output, Tensor mean, Tensor variance)
  test:
    samples:
    - {input: [2, 2, 3], weight: [2], bias: None, running_mean: None, running_var: None, eps: 0.1}

- func: instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor
  dispatch: {CompositeImplicitAutograd: dv_instance_norm_composite}
  reference: instance_norm_reference
  calls: [_normalize_instances, native_batch_norm, detach, lerp_.Scalar]
  dtypes: floating
  test:
    domain: {running_var: [0.5, 2]}
    samples:
    - {input: [2, 2, 3], weight: [2], bias: [2], running_mean: None, running_var: None, use_input_stats: True, momentum: 0.1, eps: 0.1, cudnn_enabled: False}
    - {input: [2, 2, 2], weight: None, bias: [2], running_mean: [2], running_var: [2], use_input_stats: False, momentum: 0.1, eps: 0.1, cudnn_enabled: False}

- func: _weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor
  test:
    samples:
    - {v: [2, 3], g: [2, 1]}
    - {v: [2, 3], g: [], dim: -1}

# ---- Dropout, gates and attention ----

- func: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  test:
    samples:
    - {input: [3, 4], p: 0.4, train: None}
    - {input: [3], p: 1.0, train: True}

- func: dropout(Tensor input, float p, bool train) -> Tensor
  test:
    samples:
    - {input: [3, 4], p: 0.4, train: True}
    - {input: [3], p: 0.4, train: False}

- func: glu(Tensor self, int dim=-1) -> Tensor
  test:
    samples:
    - {self: [2, 4]}

- func: _prelu_kernel(Tensor self, Tensor weight) -> Tensor
  elementwise: "self > 0 ? self : weighed(weight, self)"
  dtypes: floating

- func: prelu(Tensor self, Tensor weight) -> Tensor
  test:
    samples:
    - {self: [2, 3, 2], weight: [3]}
    - {self: [], weight: [1]}

- func: scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor
  test:
    samples:
    - {query: [2, 3], key: [3, 3], value: [3, 2], attn_mask: [2, 3]}
    - {query: [4, 2, 2], key: [2, 3, 2], value: [2, 3, 1], attn_mask: None, is_causal: True, enable_gqa: True}
    - {query: [3, 2], key: [3, 2], value: [3, 2], attn_mask: "arange(3) < arange(3).unsqueeze(1)", dropout_p: 0.3}

# A floating mask is added to the scores. With `seeds` there is dropout; see `_kept_weights`.
- func: _attend(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale) -> Tensor
  batching: {kind: trailing, rank: 2}
  dtypes: {query: floating, key: floating, value: floating, mask: [bool, floating], seeds: int64}
  test:
    samples:
    - {query: [2, 2, 3], key: [2, 3, 3], value: [2, 3, 2], mask: None, seeds: None, dropout_p: 0.0, is_causal: False, scale: 0.5}
    - {query: [3, 2], key: [2, 2], value: [2, 1], mask: None, seeds: None, dropout_p: 0.0, is_causal: True, scale: 0.7}
    - {query: [3, 2], key: [3, 2], value: [3, 1], mask: "arange(3) > arange(3).unsqueeze(1)", seeds: None, dropout_p: 0.0, is_causal: False, scale: 0.7}
    - {query: [2, 2, 2], key: [2, 3, 2], value: [2, 3, 1], mask: [1, 2, 3], seeds: "randint(4294967296, [2, 2, 2])", dropout_p: 0.3, is_causal: False, scale: 0.7}

# The last result has no elements unless `learns_mask` is set and the mask is floating.
- func: _attend_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale, bool learns_mask) -> (Tensor, Tensor, Tensor, Tensor)
  batching: {kind: trailing, rank: 2}
  dtypes: {grad_output: floating, query: floating, key: floating, value: floating, mask: [bool, floating], seeds: int64}
  test:
    samples:
    - {grad_output: [2, 2, 1], query: [2, 2, 2], key: [2, 3, 2], value: [2, 3, 1], mask: None, seeds: None, dropout_p: 0.0, is_causal: False, scale: 0.5, learns_mask: False}
    - {grad_output: [3, 2], query: [3, 2], key: [3, 2], value: [3, 2], mask: None, seeds: None, dropout_p: 0.0, is_causal: True, scale: 0.7, learns_mask: False}
    - {grad_output: [3, 1], query: [3, 2], key: [3, 2], value: [3, 1], mask: "arange(3) > arange(3).unsqueeze(1)", seeds: None, dropout_p: 0.0, is_causal: False, scale: 0.7, learns_mask: False}
    - {grad_output: [2, 1], query: [2, 2], key: [3, 2], value: [3, 1], mask: [2, 3], seeds: None, dropout_p: 0.0, is_causal: False, scale: 0.7, learns_mask: False}
    - {grad_output: [2, 2, 1], query: [2, 2, 2], key: [2, 3, 2], value: [2, 3, 1], mask: [2, 1, 3], seeds: "randint(4294967296, [2, 2, 2])", dropout_p: 0.3, is_causal: False, scale: 0.7, learns_mask: True}

- func: _attend_in_tiles(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale) -> Tensor
  dispatch: {CPU: dv_attend_cpu}
  reference: attend_in_tiles_reference
  dtypes: {query: floating, key: floating, value: floating, mask: [bool, floating], seeds: int64}

- func: _attend_backward_in_tiles(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale, bool learns_mask) -> (Tensor, Tensor, Tensor, Tensor)
  dispatch: {CPU: dv_attend_backward_cpu}
  reference: attend_backward_in_tiles_reference
  dtypes: {grad_output: floating, query: floating, key: floating, value: floating, mask: [bool, floating], seeds: int64}

# Which of a query's weights dropout keeps, from the query's two seeds.
- func: _kept_weights(Tensor seeds, int keys, float p) -> Tensor
  dtypes: int64

# scale * query @ key^T, up to a constant in each row.
- func: _attention_scores(Tensor query, Tensor key, Tensor? visible, float scale) -> Tensor
  batching: {kind: broadcast, rank: 2}
  dtypes: {query: floating, key: floating, visible: bool}
  test:
    samples:
    - {query: [2, 2, 3], key: [4, 3], visible: None, scale: 0.5}

# One row for each matrix: the first finite element of each column if the others lie close to it, or 0.
- func: _shared_offset(Tensor self) -> Tensor
  dispatch: {CPU: dv_shared_offset_cpu}
  reference: shared_offset_reference
  batching: {kind: trailing, rank: 2}
  dtypes: floating

# ---- Recurrent cells ----

- func: lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
  test:
    samples:
    - {input: [2, 3], hx: [[2, 2], [2, 2]], w_ih: [8, 3], w_hh: [8, 2], b_ih: [8], b_hh: [8]}
    - {input: [1, 2], hx: [[1, 1], [1, 1]], w_ih: [4, 2], w_hh: [4, 1], b_ih: None, b_hh: None}

# ---- Losses ----

- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  test:
    samples:
    - {self: [3, 4], target: "randint(4, [3])", weight: None}

- func: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  dispatch: {CPU: dv_nll_loss_forward_cpu}
  reference: nll_loss_forward_reference
  batching: {kind: delegate, as: _batched_nll_loss_forward, shared: weight}
  dtypes: {self: floating, target: [int64, uint8], weight: floating}
  test:
    domain: {weight: [0.5, 2]}
    samples:
    - {self: [3, 4], target: "arange(3)", weight: [4], reduction: Reduction.MEAN, ignore_index: 1}
    - {self: [3, 4], target: "randint(4, [3])", weight: None, reduction: Reduction.NONE, ignore_index: -100}
    - {self: [4], target: "randint(4, [])", weight: [4], reduction: Reduction.SUM, ignore_index: -100}

- func: _batched_nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  ahead_of_time: false
  test:
    samples:
    - {self: [2, 3, 4], target: "randint(4, [2, 3])", weight: None, reduction: Reduction.MEAN, ignore_index: -100}

- func: _batched_nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  ahead_of_time: false
  test:
    domain: {total_weight: [0.5, 2]}
    samples:
    - {grad_output: [2], self: [2, 3, 4], target: "randint(4, [2, 3])", weight: None, reduction: Reduction.MEAN, ignore_index: -100, total_weight: [2]}

- func: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  dispatch: {CPU: dv_nll_loss_backward_cpu}
  reference: nll_loss_backward_reference
  batching: {kind: delegate, as: _batched_nll_loss_backward, shared: weight}
  dtypes: {grad_output: floating, self: floating, target: [int64, uint8], weight: floating, total_weight: floating}
  test:
    samples:
    - {grad_output: [], self: [3, 4], target: "arange(3)", weight: None, reduction: Reduction.MEAN, ignore_index: 1, total_weight: "scalar_tensor(2, dtype=torch.float64)"}
    - {grad_output: [3], self: [3, 4], target: "randint(4, [3])", weight: [4], reduction: Reduction.NONE, ignore_index: -100, total_weight: []}

- func: _weigh(Tensor weight, Tensor self) -> Tensor
  elementwise: weighed(weight, self)
  dtypes: [floating, integer, bool]

- func: _squared_error(Tensor self, Tensor target, float scale) -> Tensor
  elementwise: scale * (self - target) * (self - target)
  dtypes: [floating, integer]
  test:
    samples:
    - {self: [2, 3], target: [3], scale: 0.25}

- func: mse_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  fuse_reductions: true

- func: l1_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  fuse_reductions: true

- func: _huber(Tensor self, float delta, float divisor) -> Tensor
  elementwise: huber_penalty(abs(self), delta, divisor)
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], delta: 0.8, divisor: 1.5}

- func: huber_loss(Tensor self, Tensor target, int reduction=Mean, float delta=1.0) -> Tensor
  fuse_reductions: true

- func: smooth_l1_loss(Tensor self, Tensor target, int reduction=Mean, float beta=1.0) -> Tensor
  fuse_reductions: true
  test:
    samples:
    - {self: [2, 3], target: [3], reduction: Reduction.NONE, beta: 0.5}
    - {self: [2, 3], target: [2, 3], beta: 0.0}

- func: _relative_entropy(Tensor self, Tensor target) -> Tensor
  elementwise: "target == 0 ? 0 : target * (log(target) - self)"
  dtypes: floating
  test:
    domain: {target: [0.1, 0.9]}

- func: _log_relative_entropy(Tensor self, Tensor target) -> Tensor
  elementwise: "target == -INFINITY ? 0 : exp(target) * (target - self)"
  dtypes: floating

- func: kl_div(Tensor self, Tensor target, int reduction=Mean, *, bool log_target=False) -> Tensor
  fuse_reductions: true
  test:
    domain: {target: [0.1, 0.9]}
    samples:
    - {self: [2, 3], target: [2, 3]}
    - {self: [2, 3], target: [3], reduction: Reduction.SUM, log_target: True}

- func: _bernoulli_loss(Tensor self, Tensor target) -> Tensor
  elementwise: bernoulli_penalty(self, target)
  dtypes: floating
  test:
    domain: [0.1, 0.9]

- func: _bernoulli_slope(Tensor self, Tensor target) -> Tensor
  elementwise: bernoulli_slope(self, target)
  dtypes: floating
  test:
    domain: [0.1, 0.9]

- func: binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean) -> Tensor
  test:
    domain: [0.1, 0.9]
    samples:
    - {self: [2, 3], target: [2, 3], weight: [3]}

- func: soft_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  fuse_reductions: true

- func: _logistic_loss(Tensor self, Tensor target, Tensor pos_weight) -> Tensor
  elementwise: logistic_penalty(self, target, pos_weight)
  dtypes: floating

- func: binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? pos_weight=None, int reduction=Mean) -> Tensor
  fuse_reductions: true
  test:
    samples:
    - {self: [2, 3], target: [2, 3], weight: None, pos_weight: None}
    - {self: [2, 3], target: [2, 3], weight: [2, 1], pos_weight: [3], reduction: Reduction.NONE}

- func: nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  test:
    samples:
    - {self: [2, 3, 2], target: "randint(3, [2, 2])", weight: None, reduction: Reduction.NONE}

- func: cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100, float label_smoothing=0.0) -> Tensor
  ahead_of_time: false  # it would serve only label smoothing, and enlarge every classifier
  test:
    samples:
    - {self: [2, 3, 2], target: "randint(3, [2, 2])", weight: None}
    - {self: [3, 4], target: "arange(3)", weight: None, ignore_index: 1, label_smoothing: 0.2}
    - {self: [2, 3, 2], target: [2, 3, 2], weight: [3], label_smoothing: 0.2}

- func: _integers(int[] values) -> Tensor
  dispatch: {CPU: dv_integers_cpu}
  reference: integers_reference

# Paths through a lattice of shape [batch, frames, states]. From frame to frame a path stays, moves on
# by one state, or by two where it may skip. `totals` is the log-probability of all that end in a
# place; `shares`, with three runs of states, is how much of that came by each of the three steps.
- func: _path_totals(Tensor emissions, Tensor may_skip) -> (Tensor totals, Tensor shares)
  dispatch: {CPU: dv_path_totals_cpu}
  reference: path_totals_reference
  batching: merge
  contiguous: true
  dtypes: {emissions: float64, may_skip: bool}
  test:
    samples:
    - {emissions: [2, 3, 4], may_skip: "rand([2, 1, 4]) < 0.7"}

# A running sum along such paths, in which each step multiplies by its share; or the adjoint of that.
- func: _path_scan(Tensor self, Tensor shares, bool reverse) -> Tensor
  linear_in: [self]
  dispatch: {CPU: dv_path_scan_cpu}
  reference: path_scan_reference
  batching: merge
  contiguous: true
  dtypes: float64
  test:
    samples:
    - {self: [2, 3, 3], shares: [2, 3, 9], reverse: false}
    - {self: [1, 3, 3], shares: [1, 3, 9], reverse: true}

# Any label puts -inf in the second result, so the samples with labels are those of `ctc_loss`.
- func: _ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)
  test:
    samples:
    - {log_probs: [3, 1, 2], targets: "randint(2, [1, 1])", input_lengths: [3], target_lengths: [0]}

- func: ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int blank=0, int reduction=Mean, bool zero_infinity=False) -> Tensor
  c_name: ctc_loss
  test:
    samples:
    - {log_probs: [5, 2, 3], targets: "randint(1, 3, [2, 2])", input_lengths: [5, 3], target_lengths: [2, 1]}
    - {log_probs: [2, 2, 3], targets: "randint(1, 3, [4])", input_lengths: [2, 2], target_lengths: [3, 1], zero_infinity: True}

- func: hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, int reduction=Mean) -> Tensor
  fuse_reductions: true
  test:
    samples:
    - {self: [2, 3], target: "randint(2, [2, 3]) * 2 - 1"}

- func: margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) -> Tensor
  test:
    samples:
    - {input1: [4], input2: [4], target: "randint(2, [4]) * 2 - 1", margin: 0.5}

- func: cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int reduction=Mean) -> Tensor
  fuse_reductions: true
  test:
    samples:
    - {input1: [4, 3], input2: [4, 3], target: "randint(2, [4]) * 2 - 1", margin: -0.5}

- func: triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float p=2, float eps=1e-06, bool swap=False, int reduction=Mean) -> Tensor
  test:
    samples:
    - {anchor: [3, 2], positive: [3, 2], negative: [3, 2], swap: True}

- func: multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? weight=None, int reduction=Mean) -> Tensor
  dtypes: {self: floating, target: int64}
  test:
    samples:
    - {self: [2, 3], target: "randint(3, [2])", p: 2, weight: [3]}
    - {self: [3], target: "randint(3, [])", weight: None, reduction: Reduction.NONE}

- func: _label_shortfalls(Tensor scores, Tensor labels) -> (Tensor totals, Tensor slopes)
  dispatch: {CPU: dv_label_shortfalls_cpu}
  reference: label_shortfalls_reference
  contiguous: true
  batching: merge
  dtypes: {scores: floating, labels: int64}
  test:
    samples:
    - {scores: [3, 4], labels: "randint(-1, 4, [3, 4])"}
    - {scores: [1, 11], labels: "randint(-1, 5, [1, 11])"}

- func: multilabel_margin_loss(Tensor self, Tensor target, int reduction=Mean) -> Tensor
  dtypes: {self: floating, target: int64}
  test:
    samples:
    - {self: [3, 4], target: "randint(-1, 4, [3, 4])"}

- func: poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int reduction) -> Tensor
  test:
    domain: [0.5, 3]
    samples:
    - {input: [2, 3], target: [2, 3], log_input: True, full: True, eps: 0.1, reduction: Reduction.MEAN}
    - {input: [3], target: [3], log_input: False, full: False, eps: 0.1, reduction: Reduction.NONE}

# ---- In-place forms ----

- func: add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
- func: add_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
- func: sub_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) -> Tensor(a!)
- func: sub_.Scalar(Tensor(a!) self, Scalar other, Scalar alpha=1) -> Tensor(a!)
- func: mul_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
- func: mul_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
- func: div_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
- func: div_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
- func: neg_(Tensor(a!) self) -> Tensor(a!)
- func: reciprocal_(Tensor(a!) self) -> Tensor(a!)
- func: abs_(Tensor(a!) self) -> Tensor(a!)
- func: sqrt_(Tensor(a!) self) -> Tensor(a!)
- func: exp_(Tensor(a!) self) -> Tensor(a!)
- func: log_(Tensor(a!) self) -> Tensor(a!)
- func: sin_(Tensor(a!) self) -> Tensor(a!)
- func: cos_(Tensor(a!) self) -> Tensor(a!)
- func: tanh_(Tensor(a!) self) -> Tensor(a!)
- func: relu_(Tensor(a!) self) -> Tensor(a!)
- func: sigmoid_(Tensor(a!) self) -> Tensor(a!)
- func: addcmul_(Tensor(a!) self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor(a!)
- func: addcdiv_(Tensor(a!) self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor(a!)
- func: lerp_.Scalar(Tensor(a!) self, Tensor end, Scalar weight) -> Tensor(a!)
- func: lerp_.Tensor(Tensor(a!) self, Tensor end, Tensor weight) -> Tensor(a!)
- func: square_(Tensor(a!) self) -> Tensor(a!)
- func: rsqrt_(Tensor(a!) self) -> Tensor(a!)
- func: expm1_(Tensor(a!) self) -> Tensor(a!)
- func: log1p_(Tensor(a!) self) -> Tensor(a!)
- func: erf_(Tensor(a!) self) -> Tensor(a!)
- func: erfinv_(Tensor(a!) self) -> Tensor(a!)
- func: floor_(Tensor(a!) self) -> Tensor(a!)
- func: ceil_(Tensor(a!) self) -> Tensor(a!)
- func: trunc_(Tensor(a!) self) -> Tensor(a!)
- func: round_(Tensor(a!) self) -> Tensor(a!)
- func: sign_(Tensor(a!) self) -> Tensor(a!)
- func: fmod_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
- func: fmod_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
- func: remainder_.Scalar(Tensor(a!) self, Scalar other) -> Tensor(a!)
- func: remainder_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
- func: nan_to_num_(Tensor(a!) self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor(a!)
- func: clamp_(Tensor(a!) self, Scalar? min=None, Scalar? max=None) -> Tensor(a!)
- func: clamp_min_(Tensor(a!) self, Scalar min) -> Tensor(a!)
- func: clamp_max_(Tensor(a!) self, Scalar max) -> Tensor(a!)
- func: masked_fill_.Scalar(Tensor(a!) self, Tensor mask, Scalar value) -> Tensor(a!)
- func: threshold_(Tensor(a!) self, Scalar threshold, Scalar value) -> Tensor(a!)
- func: leaky_relu_(Tensor(a!) self, Scalar negative_slope=0.01) -> Tensor(a!)
- func: hardtanh_(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1) -> Tensor(a!)
- func: elu_(Tensor(a!) self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor(a!)
- func: silu_(Tensor(a!) self) -> Tensor(a!)
- func: cumsum_(Tensor(a!) self, int dim, *, ScalarType? dtype=None) -> Tensor(a!)
- func: zero_(Tensor(a!) self) -> Tensor(a!)
- func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
- func: uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
- func: scatter_.src(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
- func: index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
- func: index_put_(Tensor(a!) self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor(a!)
- func: scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
- func: addmm_(Tensor(a!) self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
