- name: soft_clip(Tensor self, Scalar limit=1) -> Tensor
  self: grad * (1 - (result / limit) * (result / limit))
