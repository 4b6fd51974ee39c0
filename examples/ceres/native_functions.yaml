- func: reproject(Tensor camera, Tensor point, Tensor seen) -> Tensor
  standalone:
    fixed: {camera: [9], point: [3], seen: [2]}
    wrt: [camera, point]
    derivatives: [jacobian]
