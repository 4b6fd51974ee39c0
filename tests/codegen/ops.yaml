# The ops that the cases call.
- func: abs(Tensor self) -> Tensor
- func: cos(Tensor self) -> Tensor
- func: sin(Tensor self) -> Tensor
- func: exp(Tensor self) -> Tensor
- func: log(Tensor self) -> Tensor
- func: sqrt(Tensor self) -> Tensor
- func: rsqrt(Tensor self) -> Tensor
- func: tanh(Tensor self) -> Tensor
- func: sigmoid(Tensor self) -> Tensor
- func: sgn(Tensor self) -> Tensor
- func: neg(Tensor self) -> Tensor
- func: reciprocal(Tensor self) -> Tensor
- func: square(Tensor self) -> Tensor
- func: relu(Tensor self) -> Tensor
- func: isnan(Tensor self) -> Tensor
- func: logical_not(Tensor self) -> Tensor
- func: add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
- func: add.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
- func: sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
- func: sub.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
- func: mul.Scalar(Tensor self, Scalar other) -> Tensor
- func: div.Tensor(Tensor self, Tensor other) -> Tensor
- func: div.Scalar(Tensor self, Scalar other) -> Tensor
- func: eq.Tensor(Tensor self, Tensor other) -> Tensor
- func: eq.Scalar(Tensor self, Scalar other) -> Tensor
- func: ne.Tensor(Tensor self, Tensor other) -> Tensor
- func: ne.Scalar(Tensor self, Scalar other) -> Tensor
- func: gt.Tensor(Tensor self, Tensor other) -> Tensor
- func: gt.Scalar(Tensor self, Scalar other) -> Tensor
- func: ge.Tensor(Tensor self, Tensor other) -> Tensor
- func: ge.Scalar(Tensor self, Scalar other) -> Tensor
- func: lt.Tensor(Tensor self, Tensor other) -> Tensor
- func: lt.Scalar(Tensor self, Scalar other) -> Tensor
- func: le.Tensor(Tensor self, Tensor other) -> Tensor
- func: le.Scalar(Tensor self, Scalar other) -> Tensor
- func: bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor
- func: bitwise_and.Scalar(Tensor self, Scalar other) -> Tensor
- func: result_type.Tensor(Tensor tensor, Tensor other) -> ScalarType
- func: bitwise_not(Tensor self) -> Tensor
- func: conj(Tensor(a) self) -> Tensor(a)
- func: t(Tensor(a) self) -> Tensor(a)
- func: pow.Tensor_Scalar(Tensor self, Scalar exponent) -> Tensor
- func: pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor
- func: clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor
- func: mm(Tensor self, Tensor mat2) -> Tensor
- func: addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
- func: lerp.Scalar(Tensor self, Tensor end, Scalar weight) -> Tensor
- func: sum(Tensor self, *, ScalarType? dtype=None) -> Tensor
- func: sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor
- func: max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)
- func: softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
- func: reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
- func: transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
- func: unsqueeze(Tensor(a) self, int dim) -> Tensor(a)
- func: select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)
- func: narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)
- func: as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> Tensor(a)
- func: unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]
- func: flip(Tensor self, int[] dims) -> Tensor
- func: clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor
- func: masked_fill.Scalar(Tensor self, Tensor mask, Scalar value) -> Tensor
- func: index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor
- func: where.self(Tensor condition, Tensor self, Tensor other) -> Tensor
- func: fill_.Scalar(Tensor(a!) self, Scalar value) -> Tensor(a!)
- func: zero_(Tensor(a!) self) -> Tensor(a!)
- func: view(Tensor(a) self, SymInt[] size) -> Tensor(a)
  variants: method
- func: expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)
  variants: method
- func: expand_as(Tensor(a) self, Tensor other) -> Tensor(a)
  variants: method
- func: type_as(Tensor self, Tensor other) -> Tensor
  variants: method
- func: contiguous(Tensor(a) self, *, MemoryFormat memory_format=contiguous_format) -> Tensor(a)
  variants: method
- func: to.dtype(Tensor(a) self, ScalarType dtype, bool non_blocking=False, bool copy=False) -> Tensor(a)
  variants: method
- func: to.dtype_layout(Tensor(a) self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, bool non_blocking=False) -> Tensor(a)
  variants: method
- func: new_zeros(Tensor self, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  variants: method
- func: new_full(Tensor self, SymInt[] size, Scalar fill_value, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  variants: method
- func: mul_.Tensor(Tensor(a!) self, Tensor other) -> Tensor(a!)
  variants: method
- func: copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  variants: method
- func: index_add_(Tensor(a!) self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor(a!)
  variants: method
- func: zeros_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  variants: function
- func: ones_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  variants: function
- func: empty_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
  variants: function
- func: zeros(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  variants: function
- func: scalar_tensor(Scalar s, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
  variants: function
- func: where.ScalarOther(Tensor condition, Tensor self, Scalar other) -> Tensor
  variants: function
- func: where.ScalarSelf(Tensor condition, Scalar self, Tensor other) -> Tensor
  variants: function
- func: real(Tensor(a) self) -> Tensor(a)
  variants: function
- func: cat(Tensor[] tensors, int dim=0) -> Tensor
  variants: function
- func: stack(Tensor[] tensors, int dim=0) -> Tensor
  variants: function
