- name: mul.Tensor(Tensor self, Tensor other) -> Tensor
  self: grad * other
  other: grad * self

- name: pad(Tensor self, int width=1) -> Tensor
  self: unpad(grad, self.sizes(), width)
  result: auto_linear
