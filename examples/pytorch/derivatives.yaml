- name: log_cosh_loss(Tensor prediction, Tensor target) -> Tensor
  prediction: grad * (prediction - target).tanh() / prediction.numel()
  target: grad * (target - prediction).tanh() / prediction.numel()
