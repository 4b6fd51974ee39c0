- func: rms_scale(Tensor x, Tensor weight, float eps) -> Tensor

- func: gpt(Tensor tokens, Tensor successors, Tensor angles, Tensor embedding, Tensor final_norm, Tensor head, Tensor[] layers) -> Tensor

- func: gmm(Tensor points, Tensor logits, Tensor means, Tensor log_diagonals, Tensor lower) -> Tensor
