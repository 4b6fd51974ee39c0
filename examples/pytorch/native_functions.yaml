# One line is a whole op: its derivatives come from the expression.
- func: snake(Tensor x, Tensor frequency) -> Tensor
  elementwise: x + sin(frequency * x) * sin(frequency * x) / frequency

# Its body is in ops.dv, and its gradient in derivatives.yaml.
- func: log_cosh_loss(Tensor prediction, Tensor target) -> Tensor
