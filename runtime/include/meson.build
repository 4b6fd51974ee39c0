runtime_include = include_directories('.')
top_headers = files(
  'derivc/autograd.h',
  'derivc/checkpoint.h',
  'derivc/custom.h',
  'derivc/debug.h',
  'derivc/derivc.h',
  'derivc/exchange.h',
  'derivc/generated.h',
  'derivc/gradcheck.h',
  'derivc/kernel.h',
  'derivc/optim.h',
  'derivc/registry.h',
  'derivc/resources.h',
  'derivc/safetensors.h',
  'derivc/scope.h',
  'derivc/tensor.h',
  'derivc/training.h',
  'derivc/types.h',
  'derivc/vmap.h',
)
generated_code_headers = files(
  'derivc/generated/element.h',
  'derivc/generated/group_shape.h',
  'derivc/generated/rows.h',
  'derivc/generated/script.h',
  'derivc/generated/test_program.h',
)
runtime_headers = top_headers + generated_code_headers
