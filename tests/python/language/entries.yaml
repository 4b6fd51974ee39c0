
- name: trial_sincos(Tensor self) -> (Tensor sine, Tensor cosine)
  self: grad_sine * cosine - grad_cosine * sine
  sine: self_t * cosine
  cosine: -self_t * sine

- name: trial_sumdiff(Tensor self, Tensor other) -> (Tensor, Tensor)
  self: "grads[1].defined() ? grads[0] + grads[1] : grads[0]"
  other: grads[0] - grads[1]

- name: trial_affine(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
  input, weight, bias: >
    grad.defined()
    ? trial_affine_backward(grad, wrap_opt_if(input, grad_input_mask[1]),
                            wrap_opt_if(weight, grad_input_mask[0]), grad_input_mask)
    : std::tuple<Tensor, Tensor, Tensor>()

- name: trial_ratio(Tensor num, Tensor den) -> Tensor
  dispatch:
    Default:
      num, den: "{grad / den, grad_input_mask[1] ? -grad * result / den : Tensor()}"
      result: (num_t - den_t * result) / den_p
    AutogradCUDA:
      num: grad * 100
      den: grad * 100

- name: trial_cube(Tensor self, Scalar gain=2, float? offset=None) -> Tensor
  # derivc: allow integer-division
  self: 3. * gain.toDouble() * grad * at::pow(self + offset.value_or(0), 2) * (1 / 2 + 1)
  result: auto_element_wise

- name: trial_peak(Tensor self, int dim) -> (Tensor values, Tensor indices)
  output_differentiability: [True, False]
  self: at::zeros(self.sym_sizes(), grad.options()).scatter_add(dim, indices, grad)

- name: trial_partial(Tensor self, Tensor other, Tensor forgotten) -> Tensor  # derivc: allow missing-formula
  self: grad * other
  other: not_implemented("trial_partial", "nobody needed it")

- name: trial_pile(Tensor[] tensors, int dim=0) -> Tensor
  tensors: grad.unbind(dim)
  result: at::stack(tensors_t, dim)
