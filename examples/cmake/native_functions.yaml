# The signed area of a polygon, whose corners are the rows of an [n, 2] matrix.
- func: area(Tensor corners) -> Tensor
  dispatch: {CPU: area_cpu}
  dtypes: float64
  contiguous: true
  test:
    samples:
    - {corners: [5, 2]}

- func: area_gradient(Tensor corners) -> Tensor
  dispatch: {CPU: area_gradient_cpu}
  dtypes: float64
  contiguous: true
  test:
    samples:
    - {corners: [5, 2]}
