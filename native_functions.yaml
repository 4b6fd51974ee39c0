# The ops: a schema and one implementation each. docs/spec.md describes the format.
# An op with neither `elementwise` nor `dispatch` is the function of that name in formulas/.

# ---- Arithmetic ----

- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: add
  elementwise: self + alpha * other
  promote: common

- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: self + alpha * other
  promote: common
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
  c_name: sub
  elementwise: self - alpha * other
  promote: common
  dtypes: [floating, integer, complex]

- func: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: self - alpha * other
  promote: common
  dtypes: [floating, integer, complex]
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: rsub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
  elementwise: other - alpha * self
  promote: common
  dtypes: [floating, integer, complex]
  test:
    samples:
    - {self: [2, 3], other: 1.5, alpha: -2}

- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: mul
  elementwise: self * other
  promote: common

- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self * other
  promote: common
  test:
    samples:
    - {self: [2, 3], other: -1.5}

- func: div.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: div
  elementwise: self / other
  test:
    domain: {other: [0.5, 2]}

- func: div.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self / other
  test:
    samples:
    - {self: [2, 3], other: -1.5}

- func: neg(Tensor self) -> Tensor
  elementwise: -self
  promote: common
  dtypes: [floating, integer, complex]

- func: reciprocal(Tensor self) -> Tensor
  elementwise: 1 / self
  test:
    domain: [0.5, 2]

- func: abs(Tensor self) -> Tensor
  elementwise: abs(self)
  promote: common
  dtypes: [floating, integer]

- func: sgn(Tensor self) -> Tensor
  elementwise: "self > 0 ? 1 : self < 0 ? -1 : 0"
  promote: common
  dtypes: [floating, integer, bool]

- func: conj(Tensor(a) self) -> Tensor(a)

- func: conj_physical(Tensor self) -> Tensor
  elementwise: conj(self)
  promote: common

# ---- Powers, exponentials and trigonometry ----

- func: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
  c_name: pow
  elementwise: power(self, exponent)
  promote: common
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
  test:
    domain: [0.5, 2]

- func: exp(Tensor self) -> Tensor
  elementwise: exp(self)

- func: log(Tensor self) -> Tensor
  elementwise: log(self)
  test:
    domain: [0.5, 2]

- func: sin(Tensor self) -> Tensor
  elementwise: sin(self)

- func: cos(Tensor self) -> Tensor
  elementwise: cos(self)

- func: tanh(Tensor self) -> Tensor
  elementwise: tanh(self)

# The slope of tanh. An op of its own, so that the `abs` inside it is never differentiated.
- func: _sech_squared(Tensor self) -> Tensor
  elementwise: squared_hyperbolic_secant(self)

# ---- Activations ----

- func: relu(Tensor self) -> Tensor
  elementwise: "self < 0 ? 0 : self"
  promote: common
  dtypes: [floating, integer]

- func: sigmoid(Tensor self) -> Tensor
  elementwise: 1 / (1 + exp(-self))

# ---- Comparisons and logic ----

- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: eq
  elementwise: self == other
  promote: bool

- func: eq.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self == other
  promote: bool

- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: ne
  elementwise: self != other
  promote: bool

- func: ne.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self != other
  promote: bool

- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: lt
  elementwise: self < other
  promote: bool

- func: lt.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self < other
  promote: bool

- func: le.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: le
  elementwise: self <= other
  promote: bool

- func: le.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self <= other
  promote: bool

- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: gt
  elementwise: self > other
  promote: bool

- func: gt.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self > other
  promote: bool

- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
  c_name: ge
  elementwise: self >= other
  promote: bool

- func: ge.Scalar(Tensor self, Scalar other) -> Tensor
  elementwise: self >= other
  promote: bool

- func: logical_and(Tensor self, Tensor other) -> Tensor
  elementwise: self != 0 && other != 0
  promote: bool

- func: logical_or(Tensor self, Tensor other) -> Tensor
  elementwise: self != 0 || other != 0
  promote: bool

- func: logical_xor(Tensor self, Tensor other) -> Tensor
  elementwise: (self != 0) != (other != 0)
  promote: bool

- func: logical_not(Tensor self) -> Tensor
  elementwise: self == 0
  promote: bool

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
  test:
    samples:
    - {condition: "rand([2, 3]) < 0.5", self: [2, 3], other: [2, 3]}
    - {condition: "rand([4, 3]) < 0.5", self: [4, 1], other: []}

- func: where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  c_name: where_scalar_self
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  test:
    samples:
    - {condition: "rand([4, 3]) < 0.5", self: 1.5, other: [3]}

- func: where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  c_name: where_scalar_other
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}
  test:
    samples:
    - {condition: "rand([4, 3]) < 0.5", self: [3], other: 1.5}

- func: where.Scalar(Tensor condition, Scalar self, Scalar other) -> Tensor
  elementwise: "condition ? self : other"
  promote: common
  dtypes: {condition: bool}

# ---- Creation ----

- func: full(SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_full_cpu}

- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: ones(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: full_like(Tensor self, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], fill_value: 1.5}

- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], size: [4], fill_value: 1.5}

- func: new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], size: [4]}

- func: new_ones(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  test:
    samples:
    - {self: [2, 3], size: [4]}

- func: arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_arange_cpu}

- func: eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_eye_cpu}

# ---- Random numbers ----

- func: rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_rand_cpu}

- func: randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randn_cpu}

- func: rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor

- func: randint(SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor

- func: randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randint_cpu}

- func: randperm(SymInt n, *, ScalarType? dtype=long, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  dispatch: {CPU: dv_randperm_cpu}

- func: uniform(Tensor self, float from=0, float to=1, *, Generator? generator=None) -> Tensor
  dispatch: {CPU: dv_uniform_cpu}

# ---- Copies ----

- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
  dispatch: {CPU: dv_clone_cpu}

- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)

- func: _to_copy(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False, MemoryFormat? memory_format=None) -> Tensor
  dispatch: {CPU: dv_to_copy_cpu}

- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False, MemoryFormat? memory_format=None) -> Tensor(a)
  c_name: to
  test:
    samples:
    - {self: [2, 3], dtype: torch.float64}
    - {self: [2, 3], dtype: torch.float64, copy: True}

- func: copy(Tensor self, Tensor src, bool non_blocking=False) -> Tensor
  elementwise: src
  promote: first
  test:
    samples:
    - {self: [2, 3], src: [2, 3]}
    - {self: [2, 3], src: [3]}

- func: fill.Scalar(Tensor self, Scalar value) -> Tensor
  c_name: fill
  elementwise: value
  promote: first
  test:
    samples:
    - {self: [2, 3], value: 1.5}

- func: zero(Tensor self) -> Tensor

- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  dispatch: {CPU: dv_cat_cpu}
  test:
    samples:
    - {tensors: [[2, 3], [1, 3]]}
    - {tensors: [[2, 1], [0], [2, 0], [2, 2]], dim: -1}

- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  test:
    samples:
    - {tensors: [[2, 3], [2, 3]], dim: -1}
    - {tensors: [[], [], []]}

# ---- Views ----

- func: alias(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_alias_cpu}

- func: detach(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_detach_cpu}

- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  dispatch: {CPU: dv_view_cpu}
  test:
    samples:
    - {self: [2, 3], size: [-1, 1, 3]}

- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
  dispatch: {CompositeImplicitAutograd: dv_reshape_composite}
  test:
    samples:
    - {self: [2, 3], shape: [3, -1]}

- func: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  dispatch: {CPU: dv_expand_cpu}
  test:
    samples:
    - {self: [3, 1], size: [2, -1, 2]}
    - {self: [1], size: [0]}

- func: permute(Tensor(a) self, int[] dims) -> Tensor(a)
  dispatch: {CPU: dv_permute_cpu}
  test:
    samples:
    - {self: [2, 3, 2], dims: [1, -1, 0]}

- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
  c_name: transpose
  dispatch: {CPU: dv_transpose_cpu}
  test:
    samples:
    - {self: [2, 3, 2], dim0: 0, dim1: -1}

- func: t(Tensor(a) self) -> Tensor(a)
  dispatch: {CPU: dv_t_cpu}

- func: squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)
  c_name: squeeze
  dispatch: {CPU: dv_squeeze_cpu}
  test:
    samples:
    - {self: [2, 1, 3], dim: -2}
    - {self: [2, 3], dim: 0}
    - {self: [], dim: 0}

- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
  dispatch: {CPU: dv_unsqueeze_cpu}
  test:
    samples:
    - {self: [2, 3], dim: -2}

- func: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
  c_name: select
  dispatch: {CPU: dv_select_cpu}
  test:
    samples:
    - {self: [2, 3], dim: 1, index: -2}

- func: select_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt index) -> Tensor
  dispatch: {CPU: dv_select_backward_cpu}
  test:
    samples:
    - {grad_output: [2], input_sizes: [2, 3], dim: 1, index: -2}

- func: slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) -> Tensor(a)
  c_name: slice
  dispatch: {CPU: dv_slice_cpu}
  test:
    samples:
    - {self: [2, 3]}
    - {self: [2, 6], dim: -1, start: 1, end: -1, step: 2}
    - {self: [3], start: 2, end: 1}

- func: slice_backward(Tensor grad_output, SymInt[] input_sizes, int dim, SymInt start, SymInt end, SymInt step) -> Tensor
  dispatch: {CPU: dv_slice_backward_cpu}
  test:
    samples:
    - {grad_output: [2, 2], input_sizes: [2, 6], dim: 1, start: 1, end: -1, step: 2}

- func: narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
  test:
    samples:
    - {self: [2, 4], dim: 1, start: -3, length: 2}

- func: split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]
  c_name: split
  dispatch: {CPU: dv_split_cpu}
  test:
    samples:
    - {self: [2, 5], split_size: 2, dim: -1}

- func: split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]
  dispatch: {CPU: dv_split_with_sizes_cpu}
  test:
    samples:
    - {self: [4, 2], split_sizes: [1, 0, 3]}

- func: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
  c_name: unbind
  dispatch: {CPU: dv_unbind_cpu}

# ---- Indexing ----

- func: gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor
  dispatch: {CPU: dv_gather_cpu}
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [3, 4], dim: 1, index: "randint(4, [2, 5])"}
    - {self: [], dim: 0, index: "randint(1, [2])"}

- func: scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor
  dispatch: {CPU: dv_scatter_add_cpu}
  dtypes: {index: [int32, int64]}
  test:
    samples:
    - {self: [2, 3], dim: 1, index: "randint(3, [2, 4])", src: [2, 4]}
    - {self: [3, 2], dim: 0, index: "randint(3, [2, 1])", src: [3, 2]}
    - {self: [3], dim: 0, index: "randint(3, [])", src: [2]}
    - {self: [2, 3], dim: 0, index: "randint(2, [0])", src: [2, 3]}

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

# ---- Reductions and sorting ----

- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
  dispatch: {CPU: dv_sum_cpu}

- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  c_name: sum_dim
  dispatch: {CPU: dv_sum_dim_cpu}
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [1], keepdim: True}
    - {self: [2, 3], dim: None}
    - {self: [], dim: [0]}

- func: sum_to_size(Tensor self, SymInt[] size) -> Tensor
  test:
    samples:
    - {self: [2, 3, 2], size: [3, 1]}

- func: mean(Tensor self, *, ScalarType? dtype=None) -> Tensor

- func: mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
  test:
    samples:
    - {self: [2, 3, 2], dim: [-1, 0]}
    - {self: [2, 3], dim: [1], keepdim: True}
    - {self: [], dim: [0]}

- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_max_dim_cpu}
  test:
    samples:
    - {self: [2, 3], dim: -1}
    - {self: [2, 3], dim: 0, keepdim: True}
    - {self: [], dim: 0}

- func: argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor

- func: sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)
  dispatch: {CPU: dv_sort_cpu}
  test:
    samples:
    - {self: [2, 3]}
    - {self: [3, 2], dim: 0, descending: True}
    - {self: []}

# ---- Matrix products ----

- func: mm(Tensor self, Tensor mat2) -> Tensor
  dispatch: {CPU: dv_mm_cpu}
  dtypes: [floating, integer]
  test:
    samples:
    - {self: [2, 3], mat2: [3, 4]}
    - {self: [2, 0], mat2: [0, 3]}

- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
  dispatch: {CPU: dv_addmm_cpu}
  dtypes: [floating, integer]
  test:
    samples:
    - {self: [4], mat1: [2, 3], mat2: [3, 4]}
    - {self: [2, 2], mat1: [2, 3], mat2: [3, 2], beta: 0.5, alpha: -2}

- func: linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  test:
    samples:
    - {input: [2, 3], weight: [4, 3], bias: [4]}
    - {input: [2, 2, 3], weight: [2, 3], bias: None}
    - {input: [3], weight: [3], bias: []}

# ---- Softmax and losses ----

- func: log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
  c_name: log_softmax
  test:
    samples:
    - {self: [2, 3], dim: 1}

- func: _log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor
  dispatch: {CPU: dv_log_softmax_cpu}
  dtypes: floating
  test:
    samples:
    - {self: [2, 3], dim: -1, half_to_float: False}
    - {self: [3, 2], dim: 0, half_to_float: False}
    - {self: [], dim: 0, half_to_float: False}

- func: _log_softmax_backward_data(Tensor grad_output, Tensor output, int dim, ScalarType input_dtype) -> Tensor
  dispatch: {CPU: dv_log_softmax_backward_data_cpu}
  dtypes: floating
  test:
    domain: {output: [-2, 0]}
    samples:
    - {grad_output: [2, 3], output: [2, 3], dim: 1, input_dtype: torch.float64}

- func: nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=Mean, SymInt ignore_index=-100) -> Tensor
  test:
    samples:
    - {self: [3, 4], target: "randint(4, [3])", weight: None}

- func: nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index) -> (Tensor output, Tensor total_weight)
  dispatch: {CPU: dv_nll_loss_forward_cpu}
  dtypes: {self: floating, target: [int64, uint8], weight: floating}
  test:
    domain: {weight: [0.5, 2]}
    samples:
    - {self: [3, 4], target: "arange(3)", weight: [4], reduction: Reduction.MEAN, ignore_index: 1}
    - {self: [3, 4], target: "randint(4, [3])", weight: None, reduction: Reduction.NONE, ignore_index: -100}
    - {self: [4], target: "randint(4, [])", weight: [4], reduction: Reduction.SUM, ignore_index: -100}

- func: nll_loss_backward(Tensor grad_output, Tensor self, Tensor target, Tensor? weight, int reduction, SymInt ignore_index, Tensor total_weight) -> Tensor
  dispatch: {CPU: dv_nll_loss_backward_cpu}
  dtypes: {grad_output: floating, self: floating, target: [int64, uint8], weight: floating, total_weight: floating}
  test:
    samples:
    - {grad_output: [], self: [3, 4], target: "arange(3)", weight: None, reduction: Reduction.MEAN, ignore_index: 1, total_weight: "scalar_tensor(2, dtype=torch.float64)"}
    - {grad_output: [3], self: [3, 4], target: "randint(4, [3])", weight: [4], reduction: Reduction.NONE, ignore_index: -100, total_weight: []}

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
- func: zero_(Tensor(a!) self) -> Tensor(a!)
- func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
- func: uniform_(Tensor(a!) self, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
- func: scatter_add_(Tensor(a!) self, int dim, Tensor index, Tensor src) -> Tensor(a!)
- func: addmm_(Tensor(a!) self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
