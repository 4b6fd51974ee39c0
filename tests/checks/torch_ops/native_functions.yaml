# One op of each kind. expected.py has them in PyTorch's own ops.
- func: gated(Tensor x, Tensor? bias=None, *, Scalar gain=1, str form="soft") -> Tensor
  elementwise: 'gain * (form == "soft" ? tanh(x) : x * x) + bias.value_or(0)'

- func: entropy(Tensor p) -> Tensor
  elementwise: "p > 0 ? -p * log(p) : 0"

- func: blend(Tensor mask, Tensor a, Tensor b) -> Tensor
  elementwise: "mask ? a * b : a / 2"
  dtypes: {mask: bool}
  promote: common

- func: cube(Tensor z) -> Tensor
  elementwise: z * z * z
  complex: true

- func: above(Tensor x, float level) -> Tensor
  elementwise: x > level
  promote: bool

- func: root(Tensor x) -> Tensor
  elementwise: newton_root(x)
  test: {domain: [0.5, 2]}

- func: spiral(Tensor r, Tensor angle) -> (Tensor x, Tensor y)
  elementwise: std::make_tuple(r * cos(angle), r * sin(angle))

- func: layer(Tensor x, Tensor weight, Tensor? bias=None) -> Tensor
  test:
    samples:
    - {x: [2, 3], weight: [4, 3], bias: [4]}

- func: product(Tensor x, Tensor weight) -> Tensor
  test:
    samples:
    - {x: [2, 3], weight: [3, 4]}

- func: mix(Tensor[] parts, float[] shares) -> Tensor
  test:
    samples:
    - {parts: [[2, 3], [3]], shares: [0.25, 2.0]}

- func: halves(Tensor x) -> Tensor[]

- func: best(Tensor x, int dim=-1) -> (Tensor values, Tensor indices)

- func: scaled_exp(Tensor x, Tensor scale) -> Tensor

- func: flipped(Tensor x, SymInt[1] dims=[0], ScalarType dtype=double) -> Tensor

- func: passed(Tensor x) -> Tensor

- func: powers(Tensor x, int lambda=3) -> Tensor

- func: powers.Tensor(Tensor x, Tensor exponent) -> Tensor

- func: running(Tensor x, float decay=0.5) -> Tensor
  dispatch: {CPU: running_cpu}
  reference: running_by_ops
  dtypes: float64
  contiguous: true
  test:
    samples:
    - {x: [4]}

- func: noisy(Tensor x) -> Tensor
