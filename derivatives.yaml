# The derivatives, in PyTorch's format. docs/spec.md describes it.
# An entry with no formula for its output gets its tangent derived from the gradients.

# ---- Arithmetic ----

- name: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  self: grad
  other: maybe_multiply(grad, alpha.conj())

- name: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  self: grad

- name: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  self: grad
  other: grad * -alpha.conj()

- name: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  self: grad

- name: rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  self: grad * -alpha.conj()

- name: mul.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad * other.conj()
  other: grad * self.conj()

- name: mul.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad * other.conj()

- name: div.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad / other.conj()
  other: divisor_backward(grad, self, other)

- name: div.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad / other.conj()

- name: neg(Tensor self) -> Tensor
  self: -grad

- name: reciprocal(Tensor self) -> Tensor
  self: -grad * result.conj() * result.conj()

- name: abs(Tensor self) -> Tensor
  self: grad * self.sgn()

# Unlike that of `sgn`, it saves nothing.
- name: sign(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: sgn(Tensor self) -> Tensor
  self: sgn_backward(self, grad, result)

# ---- Complex numbers ----

# A copy, as the layout of a gradient or a tangent may not allow the view.
- name: view_as_real(Tensor(a) self) -> Tensor(a)
  self: view_as_complex(grad.clone())
  result: auto_linear

- name: view_as_complex(Tensor(a) self) -> Tensor(a)
  self: view_as_real(grad)
  result: view_as_complex(self_t.clone())

- name: complex(Tensor real, Tensor imag) -> Tensor
  real: at::real(grad)
  imag: at::imag(grad)
  result: auto_linear

- name: angle(Tensor self) -> Tensor
  self: angle_backward(grad, self)

- name: conj_physical(Tensor self) -> Tensor
  self: grad.conj_physical()
  result: auto_linear

# ---- Powers, exponentials and trigonometry ----

- name: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  self: pow_backward(grad, self, exponent)

# A zero that does not move, such as a probability that has underflowed, has a root that does not.
- name: sqrt(Tensor self) -> Tensor
  self: grad / (2 * result.conj())
  result: _strong_quotient(self_t, 2 * result)

- name: exp(Tensor self) -> Tensor
  self: _strong_product(grad, result.conj())

- name: log(Tensor self) -> Tensor
  self: grad / self.conj()

- name: sin(Tensor self) -> Tensor
  self: grad * self.cos().conj()

- name: cos(Tensor self) -> Tensor
  self: -grad * self.sin().conj()

# Not 1 - result², which cancels to zero once the result rounds to 1.
- name: tanh(Tensor self) -> Tensor
  self: grad * _sech_squared(self).conj()

- name: _sech_squared(Tensor self) -> Tensor
  self: grad * (-2 * result * self.tanh()).conj()

# ---- Activations ----

- name: relu(Tensor self) -> Tensor
  self: threshold_backward(grad, result, 0)

- name: sigmoid(Tensor self) -> Tensor
  self: _strong_product(grad, _sigmoid_slope(self).conj())

# sigmoid(x) is (1 + tanh(x / 2)) / 2.
- name: _sigmoid_slope(Tensor self) -> Tensor
  self: _strong_product(-grad, _strong_product(result, (0.5 * self).tanh()).conj())

- name: _sigmoid_slope_root(Tensor self) -> Tensor
  self: grad * (-0.5 * result * (0.5 * self).tanh())

# ---- Compound arithmetic ----

- name: rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  self: grad * -alpha.conj()
  other: grad

- name: addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  self: grad
  tensor1: grad * (tensor2 * value).conj()
  tensor2: grad * (tensor1 * value).conj()

- name: addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor
  self: grad
  tensor1: grad * value.conj() / tensor2.conj()
  tensor2: divisor_backward(grad * value.conj(), tensor1, tensor2)

- name: lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
  self: grad * (1 - weight.conj())
  end: grad * weight.conj()

- name: lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor
  self: grad * (1 - weight).conj()
  end: grad * weight.conj()
  weight: _scaled_difference(end.conj(), self.conj(), grad)

# ---- More powers and logarithms ----

- name: rsqrt(Tensor self) -> Tensor
  self: grad * (-0.5 * result / self).conj()

- name: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
  self: pow_backward_self(grad, self, exponent)
  exponent: pow_backward_exponent(grad, self, exponent, result)

- name: pow.Scalar(Scalar self, Tensor exponent) -> Tensor
  exponent: pow_backward_exponent(grad, self, exponent, result)

# Not from the result, which overflows before the slope does.
- name: exp2(Tensor self) -> Tensor
  self: _strong_product(grad, (2 * M_LN2 * (self - 1).exp2()).conj())

# Not result + 1, which rounds to zero in the left tail.
- name: expm1(Tensor self) -> Tensor
  self: grad * self.exp().conj()

- name: log2(Tensor self) -> Tensor
  self: grad * M_LOG2E / self.conj()

- name: log10(Tensor self) -> Tensor
  self: grad * M_LOG10E / self.conj()

- name: log1p(Tensor self) -> Tensor
  self: grad / (1 + self).conj()

- name: _excess(Tensor self, Tensor other) -> Tensor
  self: grad
  other: -grad

- name: _strong_product(Tensor self, Tensor other) -> Tensor
  self: _strong_product(grad, other.conj())
  other: _strong_product(grad, self.conj())

- name: _strong_quotient(Tensor self, Tensor other) -> Tensor
  self: _strong_quotient(grad, other.conj())
  other: -_strong_quotient(_strong_product(grad, result.conj()), other.conj())

- name: _strong_matmul(Tensor self, Tensor other) -> Tensor
  self: _strong_matmul(grad, other.mH())
  other: _strong_matmul(self.mH(), grad)
  result: strong_matmul_tangent(self_p, self_t, other_p, other_t)

- name: logaddexp(Tensor self, Tensor other) -> Tensor
  self: grad * _excess(self, other).sigmoid().conj()
  other: grad * _excess(other, self).sigmoid().conj()

- name: logaddexp2(Tensor self, Tensor other) -> Tensor
  self: grad * (M_LN2 * _excess(self, other)).sigmoid()
  other: grad * (M_LN2 * _excess(other, self)).sigmoid()

- name: logit(Tensor self, float? eps=None) -> Tensor
  self: logit_backward(grad, self, eps)

- name: xlogy.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad * where((self == 0) & (other <= 0), ones_like(grad), other).log()
  other: grad * weighted_logarithm_slope(self, other)

- name: special_xlog1py(Tensor self, Tensor other) -> Tensor
  self: grad * where((self == 0) & (other <= -1), zeros_like(grad), other).log1p()
  other: grad * weighted_logarithm_slope(self, 1 + other)

- name: special_entr(Tensor self) -> Tensor
  self: _strong_product(grad, _entropy_slope(self))

- name: _entropy_slope(Tensor self) -> Tensor
  self: -_strong_quotient(grad, self)

- name: _times_power_of_two(Tensor self, Tensor exponent) -> Tensor
  self: _times_power_of_two(grad, exponent)
  exponent: non_differentiable
  result: auto_linear

- name: frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)
  output_differentiability: [True, False]
  self: _times_power_of_two(grad, -exponent)
  mantissa: _times_power_of_two(self_t, -exponent)

- name: nextafter(Tensor self, Tensor other) -> Tensor
  self: grad
  other: zeros_like(grad)
  result: self_t.to(result.scalar_type()).expand(result.sizes())

# ---- More trigonometry ----

- name: tan(Tensor self) -> Tensor
  self: grad * squared_secant(self).conj()

- name: asin(Tensor self) -> Tensor
  self: grad / _cosine_of_arcsine(self).conj()

- name: acos(Tensor self) -> Tensor
  self: -grad / _cosine_of_arcsine(self).conj()

- name: _cosine_of_arcsine(Tensor self) -> Tensor
  self: -grad * (self / result).conj()

- name: atan(Tensor self) -> Tensor
  self: atan_backward(grad, self)

- name: sinh(Tensor self) -> Tensor
  self: grad * self.cosh().conj()

- name: cosh(Tensor self) -> Tensor
  self: grad * self.sinh().conj()

- name: asinh(Tensor self) -> Tensor
  self: asinh_backward(grad, self)

- name: acosh(Tensor self) -> Tensor
  self: grad / _sinh_of_acosh(self).conj()

# The quotient tends to 1.
- name: _sinh_of_acosh(Tensor self) -> Tensor
  self: grad * (where(self.isinf(), 1, self) / where(self.isinf(), 1, result)).conj()

- name: atanh(Tensor self) -> Tensor
  self: grad / _one_minus_square(self).conj()

- name: _one_minus_square(Tensor self) -> Tensor
  self: grad * (-2 * self).conj()

- name: atan2(Tensor self, Tensor other) -> Tensor
  self, other: atan2_backward(grad, self, other, grad_input_mask)

- name: hypot(Tensor self, Tensor other) -> Tensor
  self: grad * _direction_cosine(self, other)
  other: grad * _direction_cosine(other, self)

- name: _direction_cosine(Tensor self, Tensor other) -> Tensor
  self: over_hypot(grad * _direction_cosine(other, self).pow(2), self, other)
  other: over_hypot(-grad * result * _direction_cosine(other, self), self, other)

- name: sinc(Tensor self) -> Tensor
  self: sinc_backward(grad, self)

- name: _sinc_derivative(Tensor self, int order) -> Tensor
  self: grad * _sinc_derivative(self, order + 1).conj()

- name: deg2rad(Tensor self) -> Tensor
  self: deg2rad(grad)

- name: rad2deg(Tensor self) -> Tensor
  self: rad2deg(grad)

# ---- Special functions ----

- name: erf(Tensor self) -> Tensor
  self: grad * erf_slope(self)

- name: erfc(Tensor self) -> Tensor
  self: -grad * erf_slope(self)

- name: _gaussian(Tensor self) -> Tensor
  self: _strong_product(grad, -2 * _strong_product(self, result))

- name: erfinv(Tensor self) -> Tensor
  self: grad / erf_slope(result)

- name: lgamma(Tensor self) -> Tensor
  self: grad * self.digamma()

- name: digamma(Tensor self) -> Tensor
  self: grad * polygamma(1, self)

- name: polygamma(int n, Tensor self) -> Tensor
  self: grad * polygamma(n + 1, self)

- name: _bessel(Tensor self, int order) -> Tensor
  self: grad * (_bessel(self, std::abs(order - 1)) / 2 + _bessel(self, order + 1) / 2)

- name: _scaled_bessel(Tensor self, int order) -> Tensor
  self: grad * scaled_bessel_slope(self, result, order)

- name: _erfcx_derivative(Tensor self, int order) -> Tensor
  self: grad * _erfcx_derivative(self, order + 1)

- name: special_ndtr(Tensor self) -> Tensor
  self: grad * (std::sqrt(0.5 / M_PI) * _gaussian(std::sqrt(0.5) * self))

- name: special_log_ndtr(Tensor self) -> Tensor
  self: grad * log_normal_probability_slope(self)

- name: special_ndtri(Tensor self) -> Tensor
  self: grad * std::sqrt(2 * M_PI) * (result * result / 2).exp()

- name: _gamma_density(Tensor self, Tensor other) -> Tensor
  self: grad * _strong_product(result, other.log() - self.digamma())
  other: grad * gamma_density_slope(self, other, result)

- name: igamma(Tensor self, Tensor other) -> Tensor
  self: not_implemented("the shape of the distribution")
  other: grad * _gamma_density(self, other)

- name: igammac(Tensor self, Tensor other) -> Tensor
  self: not_implemented("the shape of the distribution")
  other: -grad * _gamma_density(self, other)

# ---- Rounding and remainders ----

- name: floor(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: ceil(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: trunc(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: round(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: round.decimals(Tensor self, *, int decimals) -> Tensor
  self: zeros_like(grad)

- name: frac(Tensor self) -> Tensor
  self: grad

- name: floor_divide(Tensor self, Tensor other) -> Tensor
  self: zeros_like(grad)
  other: zeros_like(grad)

- name: _trunc_divide(Tensor self, Tensor other) -> Tensor
  self: zeros_like(grad)
  other: zeros_like(grad)

# The count of whole divisors comes from the exact remainder; self / other can round up to the next.
- name: fmod.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad
  other: grad * ((result - self) / other).round()

- name: fmod.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad

- name: remainder.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad
  other: -grad * floor_divide(self, other)

- name: remainder.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad

# ---- Signs and classes of numbers ----

- name: copysign.Tensor(Tensor self, Tensor other) -> Tensor
  self: copysign_tensor_self_backward(grad, self, result)
  other: zeros_like(grad)

- name: copysign.Scalar(Tensor self, Scalar other) -> Tensor
  self: copysign_tensor_self_backward(grad, self, result)

- name: nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor
  self: where_finite(grad, self)

# ---- Bounds and masks ----

- name: maximum(Tensor self, Tensor other) -> Tensor
  self: chosen_share(grad, self, other, result)
  other: chosen_share(grad, other, self, result)

- name: minimum(Tensor self, Tensor other) -> Tensor
  self: chosen_share(grad, self, other, result)
  other: chosen_share(grad, other, self, result)

- name: fmax(Tensor self, Tensor other) -> Tensor
  self: chosen_share(grad, self, other, result)
  other: chosen_share(grad, other, self, result)

- name: fmin(Tensor self, Tensor other) -> Tensor
  self: chosen_share(grad, self, other, result)
  other: chosen_share(grad, other, self, result)

- name: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
  self: clamp_backward(grad, self, min, max)

- name: clamp_min(Tensor self, Scalar min) -> Tensor
  self: where(self > min, grad, 0)

- name: clamp_max(Tensor self, Scalar max) -> Tensor
  self: where(self < max, grad, 0)

- name: masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
  self: where(mask, 0, grad)
  mask: non_differentiable
  result: where(mask, 0, self_t)

- name: masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor
  self: where(mask, 0, grad)
  mask: non_differentiable
  value: masked_fill_backward(grad, mask)
  result: auto_linear

# ---- More activations ----

- name: threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
  self: threshold_backward(grad, self, threshold)

- name: leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
  self: leaky_relu_backward(grad, self, negative_slope, false)

- name: hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
  self: hardtanh_backward(grad, self, min_val, max_val)

- name: hardsigmoid(Tensor self) -> Tensor
  self: hardsigmoid_backward(grad, self)

- name: hardswish(Tensor self) -> Tensor
  self: hardswish_backward(grad, self)

- name: hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  self: hardshrink_backward(grad, self, lambd)

- name: softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
  self: hardshrink_backward(grad, self, lambd)

- name: elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor
  self: elu_backward(grad, alpha, scale, input_scale, false, self)

- name: softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
  self: softplus_backward(grad, self, beta, threshold)

- name: log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)
  output_differentiability: [True, False]
  self: grad * (-self).sigmoid()

- name: log_sigmoid(Tensor self) -> Tensor
  self: grad * (-self).sigmoid()

- name: silu(Tensor self) -> Tensor
  self: silu_backward(grad, self)

- name: mish(Tensor self) -> Tensor
  self: mish_backward(grad, self)

- name: gelu(Tensor self, *, str approximate='none') -> Tensor
  self: gelu_backward(grad, self, approximate)

# ---- Comparisons and logic ----

- name: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
  condition: non_differentiable
  self: where(condition, grad, 0)
  other: where(condition, 0, grad)

- name: where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  condition: non_differentiable
  other: where(condition, 0, grad)

- name: where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  condition: non_differentiable
  self: where(condition, grad, 0)

# ---- Random numbers ----

- name: uniform(Tensor self, float from=0, float to=1, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

- name: multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
  output_differentiability: [False]

# ---- Copies ----

- name: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  self: grad
  result: auto_linear

- name: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  self: grad
  result: auto_linear

- name: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  self: zeros_like(grad)
  src: grad

- name: fill.Scalar(Tensor self, Scalar value) -> Tensor
  self: zeros_like(grad)

- name: cat(Tensor[] tensors, int dim=0) -> Tensor
  tensors: cat_tensors_backward(grad, to_args_sizes(tensors), to_args_scalartypes(tensors), dim)
  result: auto_linear

- name: stack(Tensor[] tensors, int dim=0) -> Tensor
  tensors: grad.unbind(dim)
  result: auto_linear

- name: _checked(Tensor self, Tensor holds, str problem) -> Tensor
  self: grad
  holds: non_differentiable
  result: auto_linear

# ---- Views ----

- name: alias(Tensor(a) self) -> Tensor(a)
  self: grad
  result: auto_linear

- name: detach(Tensor(a) self) -> Tensor(a)
  output_differentiability: [False]

# The tangent's layout may not allow the view that `self` allows.
- name: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  self: grad.reshape(self.sizes())
  result: self_t.reshape(size)

- name: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  self: grad.sum_to_size(self.sizes())
  result: auto_linear

- name: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  self: permute_backwards(grad, dims)
  result: auto_linear

- name: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  self: grad.transpose(dim0, dim1)
  result: auto_linear

- name: t(Tensor(a) self) -> Tensor(a)
  self: grad.t()
  result: auto_linear

- name: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  self: unsqueeze_to(grad, dim, self.sizes())
  result: auto_linear

- name: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  self: grad.squeeze(dim)
  result: auto_linear

- name: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
  self: select_backward(grad, self.sizes(), dim, index)
  result: auto_linear

- name: select_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt index) -> Tensor
  grad_output: grad.select(dim, index)
  result: auto_linear

- name: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  self: slice_backward_wrapper(grad, self.sizes(), dim, start, end, step)
  result: auto_linear

- name: slice_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt start, SymInt end, SymInt step) -> Tensor
  grad_output: grad.slice(dim, start, end, step)
  result: auto_linear

- name: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  self: cat(grads, dim)
  result: auto_linear

# An entry, though it is made of other views, so that a cell that cuts its gates can be one node.
- name: narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)
  self: narrow_at_backward(grad, self.sizes(), dim, start)
  start: non_differentiable
  result: auto_linear

- name: chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]
  self: cat(grads, dim)
  result: auto_linear

- name: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  self: cat(grads, dim)
  result: auto_linear

- name: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  self: stack(grads, dim)
  result: auto_linear

- name: squeeze(Tensor(a) self) -> Tensor(a)
  self: grad.reshape(self.sizes())
  result: auto_linear

- name: squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)
  self: grad.reshape(self.sizes())
  result: auto_linear

- name: unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)
  self: unfold_backward(grad, self.sizes(), dimension, size, step)
  result: auto_linear

- name: unfold_backward(Tensor grad_in, SymInt[] input_sizes, int dim, int size, int step) -> Tensor
  grad_in: grad.unfold(dim, size, step)
  result: auto_linear

- name: as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
  self: as_strided_vjp(grad, self, size, stride, storage_offset)
  result: as_strided_jvp(self_t, self_p, size, stride, storage_offset)

- name: select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor
  self: select_scatter(grad, zeros_like(src), dim, index)
  src: grad.select(dim, index)
  result: auto_linear

- name: slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor
  self: slice_scatter(grad, zeros_like(src), dim, start, end, step)
  src: grad.slice(dim, start, end, step)
  result: auto_linear

# ---- Diagonals and triangles ----

- name: diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)
  self: diagonal_backward(grad, self.sizes(), offset, dim1, dim2)
  result: auto_linear

- name: diagonal_backward(Tensor grad_output, SymInt[] input_sizes, int offset, int dim1, int dim2) -> Tensor
  grad_output: grad.diagonal(offset, dim1, dim2)
  result: auto_linear

- name: diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor
  self: diagonal_scatter(grad, zeros_like(src), offset, dim1, dim2)
  src: grad.diagonal(offset, dim1, dim2)
  result: auto_linear

- name: block_diag(Tensor[] tensors) -> Tensor
  tensors: block_diag_backward(grad, to_args_sizes(tensors), to_args_scalartypes(tensors))
  result: auto_linear

- name: tril(Tensor self, SymInt diagonal=0) -> Tensor
  self: grad.tril(diagonal)
  result: auto_linear

- name: triu(Tensor self, SymInt diagonal=0) -> Tensor
  self: grad.triu(diagonal)
  result: auto_linear

# ---- Reordering, repeating and padding ----

- name: flip(Tensor self, int[] dims) -> Tensor
  self: grad.flip(dims)
  result: auto_linear

- name: roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor
  self: grad.roll(negated(shifts), dims)
  result: auto_linear

- name: pixel_shuffle(Tensor self, int upscale_factor) -> Tensor
  self: pixel_unshuffle(grad, upscale_factor)
  result: auto_linear

- name: pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor
  self: pixel_shuffle(grad, downscale_factor)
  result: auto_linear

- name: repeat(Tensor self, SymInt[] repeats) -> Tensor
  self: repeat_backward(grad, repeats, self.sizes())
  result: auto_linear

- name: constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor
  self: constant_pad_nd_backward(grad, pad)
  result: constant_pad_nd(self_t, pad, 0)

- name: reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  self: reflection_pad1d_backward(grad, self, padding)
  result: auto_linear

- name: reflection_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  grad_output: reflection_pad1d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  self: reflection_pad2d_backward(grad, self, padding)
  result: auto_linear

- name: reflection_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  grad_output: reflection_pad2d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor
  self: replication_pad1d_backward(grad, self, padding)
  result: auto_linear

- name: replication_pad1d_backward(Tensor grad_output, Tensor self, SymInt[2] padding) -> Tensor
  grad_output: replication_pad1d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor
  self: replication_pad2d_backward(grad, self, padding)
  result: auto_linear

- name: replication_pad2d_backward(Tensor grad_output, Tensor self, SymInt[4] padding) -> Tensor
  grad_output: replication_pad2d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  self: reflection_pad3d_backward(grad, self, padding)
  result: auto_linear

- name: reflection_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  grad_output: reflection_pad3d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor
  self: replication_pad3d_backward(grad, self, padding)
  result: auto_linear

- name: replication_pad3d_backward(Tensor grad_output, Tensor self, SymInt[6] padding) -> Tensor
  grad_output: replication_pad3d(grad, padding)
  self: non_differentiable
  result: auto_linear

- name: repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor
  output_differentiability: [False]

# ---- Indexing ----

- name: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  self: gather_backward(grad, self, dim, index, sparse_grad)
  index: non_differentiable
  result: auto_linear

- name: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self: grad
  index: non_differentiable
  src: scatter_src_backward(grad, dim, index, src.sizes(), true)
  result: auto_linear

- name: scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self: grad.scatter(dim, index, 0)
  index: non_differentiable
  src: scatter_src_backward(grad, dim, index, src.sizes(), false)
  result: auto_linear

- name: index_select(Tensor self, int dim, Tensor index) -> Tensor
  self: index_select_backward(grad, self.sizes(), dim, index)
  index: non_differentiable
  result: auto_linear

- name: index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor
  self: grad
  index: non_differentiable
  source: maybe_multiply(grad.index_select(dim, index).view(source.sizes()), alpha.conj())
  result: auto_linear

- name: index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor
  self: grad.index_fill(dim, index, 0)
  index: non_differentiable
  source: index_copy_source_backward(grad, dim, index).view(source.sizes())
  result: auto_linear

- name: _weighted_rows(Tensor targets, Tensor sources, Tensor weights, Tensor table, int count) -> Tensor
  targets: non_differentiable
  sources: non_differentiable
  weights: _paired_dots(targets, sources, grad, table.conj())
  table: _weighted_rows(sources, targets, weights.conj(), grad, table.size(0))

- name: _paired_dots(Tensor left_rows, Tensor right_rows, Tensor left, Tensor right) -> Tensor
  left_rows: non_differentiable
  right_rows: non_differentiable
  left: _weighted_rows(left_rows, right_rows, grad, right.conj(), left.size(0))
  right: _weighted_rows(right_rows, left_rows, grad, left.conj(), right.size(0))

- name: embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool scale_grad_by_freq=False, bool sparse=False) -> Tensor
  weight: embedding_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq, sparse)
  indices: non_differentiable
  result: weigh_lookups(embedding(weight_t, indices), indices, weight_p.size(0), padding_idx, scale_grad_by_freq)

- name: bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor
  self: non_differentiable
  weights: grad.index_select(0, self.to(at::kLong))
  result: auto_linear

- name: nonzero(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _wrap_indices(Tensor index, int size) -> Tensor
  output_differentiability: [False]

- name: _strided_select(Tensor self, int[] size, int[] stride, int offset) -> Tensor
  self: _strided_add(grad.new_zeros(self.sizes()), grad, size, stride, offset)
  result: auto_linear

- name: _strided_replace(Tensor self, Tensor src, int[] size, int[] stride, int offset) -> Tensor
  self: _strided_replace(grad, grad.new_zeros(size), size, stride, offset)
  src: _strided_select(grad, size, stride, offset)
  result: auto_linear

- name: _strided_add(Tensor self, Tensor src, int[] size, int[] stride, int offset) -> Tensor
  self: grad
  src: _strided_select(grad, size, stride, offset)
  result: auto_linear

- name: one_hot(Tensor self, int num_classes=-1) -> Tensor
  output_differentiability: [False]

- name: _scatter_product(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self: _scatter_product(grad, dim, index, src.conj())
  src: scatter_product_backward(grad, self, dim, index, src)
  index: non_differentiable
  result: scatter_product_tangent(self_t, src_t, self_p, dim, index, src_p)

- name: _earlier_factors(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self, src: earlier_factors_backward(grad, self.sizes(), dim, index, src, result)
  index: non_differentiable

- name: _scatter_extreme(Tensor self, int dim, Tensor index, Tensor src, bool largest, bool include_self) -> Tensor
  self, src: scatter_extreme_backward(grad, self, dim, index, src, result, include_self)
  index: non_differentiable
  result: scatter_extreme_tangent(self_t, src_t, self_p, dim, index, src_p, result, include_self)

# ---- Reductions and sorting ----

- name: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: grad.expand(self.sizes())
  result: auto_linear

- name: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: sum_backward(grad, self.sizes(), dim, keepdim)
  result: auto_linear

- name: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: mean_backward(grad, self.sizes(), {}, self.numel(), false)
  result: mean_jvp(self_t, {}, false, result.scalar_type())

- name: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: mean_backward(grad, self.sizes(), dim, self.numel(), keepdim)
  result: mean_jvp(self_t, dim, keepdim, result.scalar_type())

- name: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), keepdim)
  values: gather_with_keepdimed_indices(self_t, dim, indices, keepdim)

- name: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), true)
  values: self_t.gather(dim, indices)

# ---- Extremes and order statistics ----

- name: min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), keepdim)
  values: gather_with_keepdimed_indices(self_t, dim, indices, keepdim)

- name: _where_picked(Tensor self, Tensor elements, Tensor picked) -> Tensor
  self: _where_picked(grad, elements, picked)
  elements: non_differentiable
  picked: non_differentiable

- name: amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  self: shared_among_ties(grad, self, result, dim, keepdim)
  result: mean_over_ties(self_t, self_p, result, dim, keepdim)

- name: amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor
  self: shared_among_ties(grad, self, result, dim, keepdim)
  result: mean_over_ties(self_t, self_p, result, dim, keepdim)

- name: max(Tensor self) -> Tensor
  self: evenly_distribute_backward(grad, self, result)
  result: mean_over_ties(self_t, self_p, result, {}, false)

- name: min(Tensor self) -> Tensor
  self: evenly_distribute_backward(grad, self, result)
  result: mean_over_ties(self_t, self_p, result, {}, false)

- name: argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), true)
  values: self_t.gather(dim, indices)

- name: argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor
  output_differentiability: [False]

- name: argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor
  output_differentiability: [False]

- name: topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), true)
  values: self_t.gather(dim, indices)

- name: _positions_of_ranks(Tensor self, Tensor ranks) -> Tensor
  output_differentiability: [False]

- name: kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), keepdim)
  values: gather_with_keepdimed_indices(self_t, dim, indices, keepdim)

- name: median(Tensor self) -> Tensor
  self: evenly_distribute_backward(grad, self, result)
  result: mean_over_ties(self_t, self_p, result, {}, false)

- name: median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), keepdim)
  values: gather_with_keepdimed_indices(self_t, dim, indices, keepdim)

- name: cummax(Tensor self, int dim) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), true)
  values: self_t.gather(dim, indices)

- name: cummin(Tensor self, int dim) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: value_selecting_reduction_backward(grad, dim, indices, self.sizes(), true)
  values: self_t.gather(dim, indices)

- name: nanmedian(Tensor self) -> Tensor
  self: evenly_distribute_backward(grad, with_nan_unpicked(self, result), result)
  result: mean_over_ties(self_t, with_nan_unpicked(self_p, result), result, {}, false)

- name: searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  output_differentiability: [False]

- name: searchsorted.Scalar(Tensor sorted_sequence, Scalar self, *, bool out_int32=False, bool right=False, str? side=None, Tensor? sorter=None) -> Tensor
  output_differentiability: [False]

- name: bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  output_differentiability: [False]

- name: bucketize.Scalar(Scalar self, Tensor boundaries, *, bool out_int32=False, bool right=False) -> Tensor
  output_differentiability: [False]

# ---- Running sums and products ----

- name: cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  self: cumsum_backward(grad, dim)
  result: auto_linear

- name: cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor
  self: cumprod_backward(grad, self, dim, result)
  result: _cumprod_derivative(self_p.to(result.scalar_type()), {self_t.to(result.scalar_type())}, std::nullopt, dim)

- name: _cumprod_derivative(Tensor self, Tensor[] directions, Tensor? weights, int dim) -> Tensor
  self, directions, weights: cumprod_derivative_backward(grad, self, directions, weights, dim, grad_input_mask)

- name: _linear_scan(Tensor self, Tensor links, int dim, bool reverse) -> Tensor
  self, links: linear_scan_backward(grad, links, result, dim, reverse)

- name: _logcumsumexp(Tensor self, int dim) -> (Tensor totals, Tensor earlier, Tensor own)
  self: logcumsumexp_backward(grad_totals, grad_earlier, grad_own, earlier, own, dim)
  totals, earlier, own: logcumsumexp_tangents(self_t, earlier, own, dim)

- name: _product_along(Tensor self, int dim) -> Tensor
  self: prod_backward(grad, self, result, dim, true)

# The Jacobian is symmetric.
- name: _product_slopes(Tensor self, int dim) -> Tensor
  self: prod_hessian_product(grad, self, dim)
  result: prod_hessian_product(self_t, self_p, dim)

- name: prod(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: prod_backward(grad, self, result)
  result: prod_jvp(self_t.reshape({-1}), self_p.reshape({-1}), result, 0, false)

- name: prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: prod_backward(grad, self, result, dim, keepdim)
  result: prod_jvp(self_t, self_p, result, dim, keepdim)

# ---- Counts, norms and moments ----

- name: any(Tensor self) -> Tensor
  output_differentiability: [False]

- name: any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: all(Tensor self) -> Tensor
  output_differentiability: [False]

- name: all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor
  output_differentiability: [False]

- name: count_nonzero(Tensor self, int? dim=None) -> Tensor
  output_differentiability: [False]

- name: count_nonzero.dim_IntList(Tensor self, int[] dim) -> Tensor
  output_differentiability: [False]

- name: _unless_nan(Tensor self, Tensor tested) -> Tensor
  self: _unless_nan(grad, tested)
  tested: non_differentiable

- name: _scaled_difference(Tensor self, Tensor other, Tensor scale) -> Tensor
  self: grad * scale.conj()
  other: -grad * scale.conj()
  scale: _scaled_difference(self.conj(), other.conj(), grad)

- name: _point_distances(Tensor x1, Tensor x2, float order) -> Tensor
  x1, x2: _point_distances_backward(grad, x1, x2, order)
  result: distance_changes(x1_t, x2_t, x1_p, x2_p, order)

- name: _mutual_distances(Tensor self, float order) -> Tensor
  self: mutual_distances_backward(grad, self, order)
  result: above_diagonal(distance_changes(self_t, self_t, self_p, self_p, order))

- name: _point_distances_backward(Tensor weights, Tensor x1, Tensor x2, float order) -> (Tensor first, Tensor second)
  weights: distance_changes(grads[0], grads[1], x1, x2, order)
  x1, x2: distance_curvature(grads[0], grads[1], weights, x1, x2, order)

- name: _shorten_rows(Tensor self, float limit) -> Tensor
  self: shortening_derivative(grad, self, limit)
  result: shortening_derivative(self_t, self_p, limit)

- name: _row_nansum(Tensor self) -> Tensor
  self: _unless_nan(grad.unsqueeze(-1), self)
  result: _unless_nan(self_t, self_p).sum({-1})

- name: _row_norm(Tensor self, float order) -> Tensor
  self: grad.unsqueeze(-1) * _row_norm_slopes(self, order)
  result: _row_dot(self_t, _row_norm_slopes(self_p, order))

- name: _row_norm_slopes(Tensor self, float order) -> Tensor
  self: norm_hessian_product(grad, self, result, order)
  result: norm_hessian_product(self_t, self_p, result, order)

- name: _row_dot(Tensor self, Tensor other) -> Tensor
  self: grad.unsqueeze(-1) * other
  other: grad.unsqueeze(-1) * self
  result: row_dot_tangent(self_p, self_t, other_p, other_t)

# The divisor goes in with the mean, as a deviation alone can overflow.
- name: _row_variance(Tensor self, float divisor) -> Tensor
  self: grad.unsqueeze(-1) * _row_centered(self, 2 / divisor)
  result: _row_dot(_row_centered(self_t, 1), _row_centered(self_p, 2 / divisor))

- name: _row_centered(Tensor self, float factor) -> Tensor
  self: _row_centered(grad, factor)
  result: auto_linear

# ---- Softmax ----

- name: _softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  self: _softmax_backward_data(grad, result, dim, self.scalar_type())
  result: _softmax_backward_data(self_t, result, dim, result.scalar_type())

- name: _softmax_or_zeros(Tensor self, int dim) -> Tensor
  self: _softmax_backward_data(grad, result, dim, result.scalar_type())
  result: _softmax_backward_data(self_t, result, dim, result.scalar_type())

- name: _softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  grad_output: minus_expectation_adjoint(_strong_product(grad, output), output, dim)
  output: softmax_curvature(grad, grad_output, output, dim)

- name: _log_probabilities(Tensor self, int dim) -> (Tensor output, Tensor scores)
  output_differentiability: [True, False]
  self: _log_softmax_gradient(grad, output, scores, dim)
  output: twice_centred(self_t, output.exp(), {dim})

- name: _log_softmax_gradient(Tensor grad_output, Tensor output, Tensor? scores, int dim) -> Tensor
  grad_output: grad - (grad * output.exp()).sum({dim}, true)
  output: -grad * output.exp() * grad_output.sum({dim}, true)
  scores: non_differentiable
  result: >-
    _log_softmax_gradient(grad_output_t, output_p, scores, dim)
    - output_t * output_p.exp() * grad_output_p.sum({dim}, true)

- name: _logsumexp(Tensor self, Tensor peak, int[] dim) -> (Tensor logarithm, Tensor terms, Tensor total)
  output_differentiability: [True, True, False]
  self: logsumexp_backward(grad_logarithm, grad_terms, terms, total, dim)
  peak: non_differentiable
  logarithm: (_shares(terms, ones_like(total), total, dim) * self_t).sum(dim, true)
  terms: terms * self_t

- name: _shares(Tensor terms, Tensor scale, Tensor? total, int[] dim) -> Tensor
  terms, scale: shares_backward(grad, terms, scale, total, dim)
  total: non_differentiable

# ---- Matrix products ----

- name: mm(Tensor self, Tensor mat2) -> Tensor
  self: mm_mat1_backward(grad, mat2, self.sizes(), self.strides(), self.layout(), 1)
  mat2: mm_mat2_backward(grad, self, mat2.sizes(), mat2.strides(), mat2.layout(), 1)
  result: mm_jvp(self_p, self_t, mat2_p, mat2_t)

- name: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  self: maybe_multiply(grad, beta.conj())
  mat1: mm_mat1_backward(grad, mat2, mat1.sizes(), mat1.strides(), mat1.layout(), alpha)
  mat2: mm_mat2_backward(grad, mat1, mat2.sizes(), mat2.strides(), mat2.layout(), alpha)
  result: maybe_multiply(self_t, beta) + maybe_multiply(mm_jvp(mat1_p, mat1_t, mat2_p, mat2_t), alpha)

- name: _turned_mm(Tensor left, Tensor right, Tensor? bias, bool turns_left, bool turns_right) -> Tensor
  left: "turns_left ? _turned_mm(right.conj(), grad, {}, turns_right, true) : _turned_mm(grad, right.conj(), {}, false, !turns_right)"
  right: "turns_right ? _turned_mm(grad, left.conj(), {}, true, turns_left) : _turned_mm(left.conj(), grad, {}, !turns_left, false)"
  bias: "bias.dim() == 1 ? grad.sum({0}) : grad"

- name: bmm(Tensor self, Tensor mat2) -> Tensor
  self: grad.bmm(batch_adjoint(mat2))
  mat2: batch_adjoint(self).bmm(grad)
  result: bmm_jvp(self_p, self_t, mat2_p, mat2_t)

- name: baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  self: maybe_multiply(grad, beta.conj())
  batch1: maybe_multiply(grad.bmm(batch_adjoint(batch2)), alpha.conj())
  batch2: maybe_multiply(batch_adjoint(batch1).bmm(grad), alpha.conj())
  result: maybe_multiply(self_t, beta) + maybe_multiply(bmm_jvp(batch1_p, batch1_t, batch2_p, batch2_t), alpha)

# ---- Sparse tensors ----

- name: _sparse_from(Tensor indices, Tensor values, int[] size) -> Tensor
  indices: non_differentiable
  values: _elements_at(grad, indices)
  result: auto_linear

- name: _with_values(Tensor self, Tensor values) -> Tensor
  self: non_differentiable
  values: _elements_at(grad, self._indices())
  result: _with_values(self, values_t)

# The tangent need not store the same elements as `self`.
- name: _sparse_values(Tensor self) -> Tensor
  self: _with_values(self, grad)
  result: _elements_at(self_t, self_p._indices())

- name: indices(Tensor(a) self) -> Tensor(a)
  output_differentiability: [False]

- name: _indices(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _matching_pairs(Tensor keys, Tensor sorted_keys) -> (Tensor first, Tensor second)
  output_differentiability: [False, False]

- name: _values(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _sparse_merge(Tensor self) -> Tensor
  self: kept_sparse(grad, result)
  result: self_t

- name: _sparse_clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  self: kept_sparse(grad, result)
  result: self_t

- name: _sparse_detach(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _scattered_product(Tensor self, Tensor dense, bool transposed) -> Tensor
  self: scattered_product_backward(grad, self, dense, transposed)
  dense: _scattered_product(self, grad.conj(), !transposed).conj()
  result: scattered_product_jvp(self_p, self_t, dense_p, dense_t, transposed)

# ---- Linear systems, inverses and determinants ----

- name: linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool unitriangular=False) -> Tensor
  self, B: linalg_solve_triangular_backward(grad, self, result, upper, left, unitriangular, grad_input_mask)
  result: triangular_solve_tangent(self_t, B_t, self_p, result, upper, left, unitriangular)

- name: _solve_factored(Tensor A, Tensor B, Tensor? LU, Tensor? pivots, bool left, bool adjoint) -> Tensor
  A, B: solve_factored_backward(grad, A, result, LU, pivots, left, adjoint, grad_input_mask)
  LU: non_differentiable
  pivots: non_differentiable
  result: solve_factored_tangent(A_t, B_t, A_p, result, LU, pivots, left, adjoint)

- name: linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)
  output_differentiability: [True, False]
  A: inverse_tangent(grad, inverse.mH())
  inverse: inverse_tangent(A_t, inverse)

- name: _triangular_inverse(Tensor self, bool upper) -> Tensor
  self: triangle(inverse_tangent(triangle(grad, upper), result.mH()), upper)
  result: inverse_tangent(triangle(self_t, upper), result)

- name: _matrix_scale(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _matrix_exponential(Tensor self) -> Tensor
  self: matrix_exponential_tangent(self.mH(), grad)
  result: matrix_exponential_tangent(self_p, self_t)

- name: linalg_det(Tensor A) -> Tensor
  A: as_scale(grad) * _cofactors(A).conj()
  result: (_cofactors(A_p) * A_t).sum({-2, -1})

- name: _cofactors(Tensor A) -> Tensor
  A: _cofactor_tangent(A.conj(), grad)
  result: _cofactor_tangent(A_p, A_t)

- name: _cofactor_tangent(Tensor A, Tensor E) -> Tensor
  A: cofactor_curvature(A.conj(), E.conj(), grad)
  E: _cofactor_tangent(A.conj(), grad)

- name: linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)
  A: slogdet_gradient(grad_sign, grad_logabsdet, A, sign)

# ---- Factorisations ----

- name: linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, Tensor info)
  output_differentiability: [True, False]
  self: cholesky_backward(grad, upper, L)
  L: cholesky_tangent(self_t, upper, L)

- name: linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, Tensor pivots, Tensor info)
  output_differentiability: [True, False, False]
  A: lu_factor_ex_backward(grad, LU, pivots, pivot)

- name: linalg_qr(Tensor A, str mode='reduced') -> (Tensor Q, Tensor R)
  A: qr_backward(grad_Q, grad_R, A, Q, R, mode)

# ---- Eigenvalues and singular values ----

- name: _anchored_eigh(Tensor self, str UPLO) -> (Tensor values, Tensor vectors)
  self: eigen_backward(grad_values, grad_vectors, self, values, vectors, "hermitian")
  values, vectors: eigen_tangents(self_t, self_p, values, vectors, "hermitian")

- name: linalg_eigvalsh(Tensor self, str UPLO="L") -> Tensor
  self: eigvalsh_backward(grad, self, UPLO)
  result: eigvalsh_tangent(self_t, std::get<1>(_anchored_eigh(self_p, UPLO)))

- name: _anchored_eig(Tensor self) -> (Tensor values, Tensor vectors)
  self: eigen_backward(grad_values, grad_vectors, self, values, vectors, "general")
  values, vectors: eigen_tangents(self_t, self_p, values, vectors, "general")

- name: _anchored_svd(Tensor A, bool full_matrices) -> (Tensor U, Tensor S, Tensor Vh)
  A: singular_backward(grad_U, grad_S, grad_Vh, A, U, S, Vh)
  U, S, Vh: singular_tangents(A_t, A_p, U, S, Vh)

- name: _gradient_of_values(Tensor self, Tensor values, bool is_zero_repeated) -> Tensor
  self: grad
  values: non_differentiable
  result: gradient_of_values_tangent(self_t, self_p, values, is_zero_repeated)

- name: _solve_bordered(Tensor A, Tensor values, Tensor vectors, Tensor sides, Tensor overlaps, str kind, bool adjoint) -> (Tensor solutions, Tensor multipliers)
  A, values, vectors, sides, overlaps: solve_bordered_backward(grad_solutions, grad_multipliers, A, values, vectors, solutions, multipliers, kind, adjoint)

- name: linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor
  A: svdvals_backward(grad, A)
  result: svdvals_tangent(A_t, A_p)

- name: linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  output_differentiability: [False]

- name: linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool hermitian=False) -> Tensor
  self: truncated_inverse_backward(grad, self, result, atol, rtol, hermitian)
  result: truncated_inverse_tangent(self_t, self_p, result, atol, rtol, hermitian)

- name: _mirrored_lower(Tensor self) -> Tensor
  self: grad
  result: self_t

- name: _across_cutoff(Tensor E, Tensor A, float? atol, float? rtol) -> Tensor
  E, A: across_cutoff_backward(grad, A, result, atol, rtol)

# ---- Fourier transforms ----

- name: _fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor
  self: _fft_c2c(grad, dim, normalization, !forward)
  result: auto_linear

- name: _fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor
  self: fft_r2c_backward(grad, dim, normalization, onesided, self.size(dim.back()))
  result: auto_linear

- name: _fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor
  self: fft_c2r_backward(grad, dim, normalization)
  result: auto_linear

# ---- Convolution ----

- name: _convolve(Tensor image, Tensor weight, Tensor? bias, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  image: _convolve_to_image(grad, weight.conj(), std::nullopt, image.sizes(), stride, padding, dilation, groups)
  weight: _convolve_to_weight(grad, image.conj(), weight.sizes(), stride, padding, dilation, groups)
  bias: channel_totals(grad)
  result: convolve_tangent(image_p, image_t, weight_p, weight_t, bias_t, shape, stride, padding, dilation, groups)

- name: _convolve_to_image(Tensor output, Tensor weight, Tensor? bias, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  output: _convolve(grad, weight.conj(), std::nullopt, output.sizes(), stride, padding, dilation, groups)
  weight: _convolve_to_weight(output.conj(), grad, weight.sizes(), stride, padding, dilation, groups)
  bias: channel_totals(grad)

- name: _convolve_to_weight(Tensor output, Tensor image, int[] shape, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor
  output: _convolve(image.conj(), grad, std::nullopt, output.sizes(), stride, padding, dilation, groups)
  image: _convolve_to_image(output.conj(), grad, std::nullopt, image.sizes(), stride, padding, dilation, groups)

- name: _extract_patches(Tensor self, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  self: _add_patches(grad, self.sizes(), counts, kernel_size, stride, padding, dilation)
  result: auto_linear

- name: _add_patches(Tensor self, int[] shape, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  self: _extract_patches(grad, counts, kernel_size, stride, padding, dilation)
  result: auto_linear

# ---- Pooling and upsampling ----

- name: _window_argmax(Tensor self, int[] counts, int[] kernel_size, int[] stride, int[] padding, int[] dilation) -> Tensor
  output_differentiability: [False]

- name: _adaptive_argmax(Tensor self, int[] counts) -> Tensor
  output_differentiability: [False]

- name: _average_along(Tensor self, int dim, int length, int count, int kernel_size, int stride, int padding, bool count_include_pad, int? divisor, bool adjoint) -> Tensor
  self: _average_along(grad, dim, length, count, kernel_size, stride, padding, count_include_pad, divisor, !adjoint)
  result: auto_linear

- name: _image_samples(Tensor images, Tensor positions, int[] orders, int interpolation_mode, int padding_mode, bool align_corners) -> Tensor
  images: _spread_samples(grad, positions, orders, interpolation_mode, padding_mode, align_corners, images.sizes())
  positions: position_gradient(grad, images, positions, orders, interpolation_mode, padding_mode, align_corners)

- name: _spread_samples(Tensor samples, Tensor positions, int[] orders, int interpolation_mode, int padding_mode, bool align_corners, int[] shape) -> Tensor
  samples: _image_samples(grad, positions, orders, interpolation_mode, padding_mode, align_corners)
  positions: position_gradient(samples, grad, positions, orders, interpolation_mode, padding_mode, align_corners)

- name: _interpolate_along(Tensor self, int dim, int length, int count, str mode, bool align_corners, float scale, bool adjoint) -> Tensor
  self: _interpolate_along(grad, dim, length, count, mode, align_corners, scale, !adjoint)
  result: auto_linear

# ---- Normalisation ----

- name: _normalize(Tensor self, Tensor weight, Tensor? bias, float eps, bool centred, bool pooled) -> (Tensor output, Tensor mean, Tensor inverse_deviation, Tensor variance)
  self, weight, bias: normalize_backward(grad_output, grad_mean, grad_inverse_deviation, grad_variance, self, weight, eps, centred, pooled)
  output, mean, inverse_deviation, variance: normalize_tangents(self_p, self_t, weight_p, weight_t, bias_t, eps, centred, pooled)

- name: _normalize_backward(Tensor grad_output, Tensor self, Tensor weight, float eps, bool centred, bool pooled) -> (Tensor, Tensor, Tensor)
  grad_output, self, weight: normalize_curvature(grad_output, self, grads[0], weight, grads[1], grads[2], eps, centred, pooled)

# ---- Dropout, gates and attention ----

- name: _attend(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale) -> Tensor
  query, key, value, mask: _attend_backward(grad, query, key, value, mask, seeds, dropout_p, is_causal, scale, grad_input_mask[3])
  seeds: non_differentiable
  result: attention_tangent(query_p, query_t, key_p, key_t, value_p, value_t, mask_t, mask_p, seeds, dropout_p, is_causal, scale)

- name: _attend_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seeds, float dropout_p, bool is_causal, float scale, bool learns_mask) -> (Tensor, Tensor, Tensor, Tensor)
  grad_output: attention_tangent(query, grads[0], key, grads[1], value, grads[2], mask_direction(grads[3], mask, learns_mask), mask, seeds, dropout_p, is_causal, scale)
  query, key, value, mask: attention_curvature(grad_output, query, grads[0], key, grads[1], value, grads[2], mask_direction(grads[3], mask, learns_mask), mask, seeds, dropout_p, is_causal, scale)
  seeds: non_differentiable

- name: _attention_scores(Tensor query, Tensor key, Tensor? visible, float scale) -> Tensor
  query: _strong_matmul(grad, key) * scale
  key: _strong_matmul(grad.mT(), query) * scale
  visible: non_differentiable
  result: scores_tangent(query_p, query_t, key_p, key_t, scale)

- name: _shared_offset(Tensor self) -> Tensor
  output_differentiability: [False]

- name: _prelu_kernel(Tensor self, Tensor weight) -> Tensor
  self: where(self > 0, grad, _weigh(weight, grad))
  weight: where(self > 0, 0, grad) * where(self > 0, 0, self)

# ---- Losses ----

- name: _label_shortfalls(Tensor scores, Tensor labels) -> (Tensor totals, Tensor slopes)
  output_differentiability: [True, False]
  scores: _strong_product(grad.unsqueeze(1), slopes)
  labels: non_differentiable
  totals: _strong_product(scores_t, slopes).sum({1})

- name: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  output_differentiability: [True, False]
  self: nll_loss_backward(grad, self, target, weight, reduction, ignore_index, total_weight)
  target: non_differentiable
  weight: not_implemented("weight")
  output: nll_loss_tangent(self_t, target, weight_p, reduction, ignore_index, total_weight)

- name: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  grad_output: nll_loss_tangent(grad, target, weight, reduction, ignore_index, total_weight)
  self: non_differentiable
  target: non_differentiable
  weight: not_implemented("weight")
  total_weight: not_implemented("total_weight")
  result: nll_loss_backward(grad_output_t, self, target, weight_p, reduction, ignore_index, total_weight_p)

- name: _weigh(Tensor weight, Tensor self) -> Tensor
  weight: _weigh(grad, self)
  self: _weigh(weight, grad)

# The factors go with the gradient, which a mean has made small, and not with the distance.
- name: _squared_error(Tensor self, Tensor target, float scale) -> Tensor
  self: _scaled_difference(self, target, 2 * scale * grad)
  target: _scaled_difference(target, self, 2 * scale * grad)

- name: _huber(Tensor self, float delta, float divisor) -> Tensor
  self: grad * (self.clamp(-delta, delta) / divisor)

- name: _relative_entropy(Tensor self, Tensor target) -> Tensor
  self: -grad * target
  target: _strong_product(-grad, _entropy_slope(target) + self)

- name: _log_relative_entropy(Tensor self, Tensor target) -> Tensor
  self: -grad * target.exp()
  target: grad * (result + target.exp())

- name: _bernoulli_loss(Tensor self, Tensor target) -> Tensor
  self: grad * _bernoulli_slope(self, target)
  target: grad * bernoulli_target_slope(self)

- name: _bernoulli_slope(Tensor self, Tensor target) -> Tensor
  self, target: bernoulli_curvature(grad, self, target)

- name: _logistic_loss(Tensor self, Tensor target, Tensor pos_weight) -> Tensor
  self: grad * logistic_loss_slope(self, target, pos_weight)
  target: grad * logistic_loss_target_slope(self, pos_weight)
  pos_weight: -grad * _weigh(target, log_sigmoid(self))

- name: _path_totals(Tensor emissions, Tensor may_skip) -> (Tensor totals, Tensor shares)
  emissions: path_totals_backward(grad_totals, grad_shares, shares)
  may_skip: non_differentiable

- name: _path_scan(Tensor self, Tensor shares, bool reverse) -> Tensor
  self, shares: path_scan_backward(grad, shares, result, reverse)
