- func: step(Tensor x, Tensor u, float dt=0.02) -> Tensor
  standalone: {fixed: {x: [4], u: [1]}, derivatives: [jacobian]}

- func: cost(Tensor x, Tensor u, float urgency) -> Tensor
  standalone: {fixed: {x: [4], u: [1]}, derivatives: [vjp, hessian]}
