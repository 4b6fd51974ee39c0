- func: mul.Tensor(Tensor self, Tensor other) -> Tensor
  elementwise: self * other
  promote: common

- func: pad(Tensor self, int width=1) -> Tensor
  dispatch: {CPU: pad_cpu}

- func: unpad(Tensor self, int[] size, int width) -> Tensor
  dispatch: {CPU: unpad_cpu}
