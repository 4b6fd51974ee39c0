- func: scores(Tensor x, Tensor w1, Tensor b1, Tensor w2, Tensor b2, Tensor w3, Tensor b3) -> Tensor
  standalone:
    fixed: {x: [1, 16], w1: [32, 16], b1: [32], w2: [16, 32], b2: [16], w3: [4, 16], b3: [4]}
    dtype: float32
    derivatives: []

- func: loss(Tensor x, Tensor label, Tensor w1, Tensor b1, Tensor w2, Tensor b2, Tensor w3, Tensor b3) -> Tensor
  dtypes: {label: int64}
  standalone:
    fixed: {x: [1, 16], label: [1], w1: [32, 16], b1: [32], w2: [16, 32], b2: [16], w3: [4, 16], b3: [4]}
    dtype: float32
    wrt: [w1, b1, w2, b2, w3, b3]
