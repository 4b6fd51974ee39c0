// The helpers that the cases call.
#pragma once

namespace details {
Tensor maybe_multiply(const Tensor &tensor, const Scalar &factor);
Tensor handle_r_to_c(ScalarType input_type, Tensor gradient);
std::tuple<Tensor, Tensor> atan2_backward(const Tensor &gradient, const Tensor &y, const Tensor &x,
                                          std::array<bool, 2> wanted);
Tensor padded(const Tensor &tensor, std::pair<int, int> widths, double value = 0);
} // namespace details
