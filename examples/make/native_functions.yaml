- func: arm_tip(Tensor angles, Tensor lengths) -> Tensor
  dispatch: {CPU: arm_tip_cpu}
  dtypes: float64
  contiguous: true
  test:
    samples:
    - {angles: [3], lengths: [3]}
    - {angles: [1], lengths: [1]}
