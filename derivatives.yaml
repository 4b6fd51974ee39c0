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

# Two divisions, because the square of `other` can overflow where the gradient fits.
- name: div.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad / other.conj()
  other: -grad * (self / other / other).conj()

- name: div.Scalar(Tensor self, Scalar other) -> Tensor
  self: grad / other.conj()

- name: neg(Tensor self) -> Tensor
  self: -grad

- name: reciprocal(Tensor self) -> Tensor
  self: -grad * result.conj() * result.conj()

- name: abs(Tensor self) -> Tensor
  self: grad * self.sgn()

- name: sgn(Tensor self) -> Tensor
  self: zeros_like(grad)

- name: conj_physical(Tensor self) -> Tensor
  self: grad.conj_physical()

# ---- Powers, exponentials and trigonometry ----

- name: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  self: pow_backward(grad, self, exponent)

- name: sqrt(Tensor self) -> Tensor
  self: grad / (2 * result.conj())

- name: exp(Tensor self) -> Tensor
  self: grad * result.conj()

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

# sigmoid(x) is (1 + tanh(x / 2)) / 2.
- name: sigmoid(Tensor self) -> Tensor
  self: grad * (0.25 * _sech_squared(0.5 * self)).conj()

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

- name: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  self: cat(grads, dim)
  result: auto_linear

- name: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  self: stack(grads, dim)
  result: auto_linear

# ---- Indexing ----

- name: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  self: gather_backward(grad, self, dim, index, sparse_grad)
  index: non_differentiable
  result: auto_linear

- name: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  self: grad
  index: non_differentiable
  src: scatter_src_backward(grad, dim, index, src.sizes())
  result: auto_linear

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

# ---- Reductions and sorting ----

- name: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: grad.expand(self.sizes())
  result: auto_linear

- name: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: sum_backward(grad, self.sizes(), dim, keepdim)
  result: auto_linear

- name: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor
  self: mean_backward(grad, self.sizes(), {}, self.numel(), false)
  result: auto_linear

- name: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  self: mean_backward(grad, self.sizes(), dim, self.numel(), keepdim)
  result: auto_linear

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

# ---- Softmax and losses ----

- name: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  self: _log_softmax_backward_data(grad, result, dim, self.scalar_type())
  result: log_softmax_jvp(self_t, result, dim)

- name: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  grad_output: grad - (grad * output.exp()).sum({dim}, true)
  output: -grad * output.exp() * grad_output.sum({dim}, true)
  result: >-
    _log_softmax_backward_data(grad_output_t, output_p, dim, input_dtype)
    - output_t * output_p.exp() * grad_output_p.sum({dim}, true)

- name: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  output_differentiability: [True, False]
  self: nll_loss_backward(grad, self, target, weight, reduction, ignore_index, total_weight)
  target: non_differentiable
  weight: not_implemented("weight")
  output: nll_loss(self_t, target, weight_p, reduction, ignore_index)

- name: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  grad_output: nll_loss_double_backward(grad, target, weight, reduction, ignore_index, total_weight)
  self: non_differentiable
  target: non_differentiable
  weight: not_implemented("weight")
  total_weight: not_implemented("total_weight")
  result: nll_loss_backward(grad_output_t, self, target, weight_p, reduction, ignore_index, total_weight_p)
