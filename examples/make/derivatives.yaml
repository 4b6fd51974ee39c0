- name: arm_tip(Tensor angles, Tensor lengths) -> Tensor
  angles, lengths: arm_tip_backward(grad, angles, lengths)
