- name: root(Tensor x) -> Tensor
  x: grad / (2 * result)

- name: product(Tensor x, Tensor weight) -> Tensor
  x: grad.mm(weight.t())
  weight: x.t().mm(grad)

- name: mix(Tensor[] parts, float[] shares) -> Tensor
  parts: mix_backward(grad, shares)

- name: halves(Tensor x) -> Tensor[]
  x: grads[0] / 2 + 2 * x * grads[1]

- name: best(Tensor x, int dim=-1) -> (Tensor values, Tensor indices)
  x: zeros_like(x).scatter(dim, indices.unsqueeze(dim), grad.unsqueeze(dim))
  values: x_t.gather(dim, indices.unsqueeze(dim)).squeeze(dim)
  output_differentiability: [true, false]

- name: flipped(Tensor x, SymInt[1] dims=[0], ScalarType dtype=double) -> Tensor
  x: grad.flip(dims)
  result: auto_linear

- name: passed(Tensor x) -> Tensor
  x: 2 * grad  # derivc: allow wrong-gradient

- name: running(Tensor x, float decay=0.5) -> Tensor
  x: running(grad.flip(0), decay).flip(0)
