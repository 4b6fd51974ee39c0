- func: soft_clip(Tensor self, Scalar limit=1) -> Tensor
  elementwise: limit * tanh(self / limit)
