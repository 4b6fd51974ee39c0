- name: area(Tensor corners) -> Tensor
  corners: grad * area_gradient(corners)

# The backward is a C kernel too. It is linear and its own adjoint, and this entry is all that the
# tangent and the higher derivatives of `area` need.
- name: area_gradient(Tensor corners) -> Tensor
  corners: area_gradient(grad)
  result: auto_linear
