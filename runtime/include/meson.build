runtime_include = include_directories('.')
runtime_headers = files(
  'derivc/autograd.h',
  'derivc/derivc.h',
  'derivc/element.h',
  'derivc/exchange.h',
  'derivc/generated.h',
  'derivc/gradcheck.h',
  'derivc/kernel.h',
  'derivc/optim.h',
  'derivc/registry.h',
  'derivc/resources.h',
  'derivc/safetensors.h',
  'derivc/scope.h',
  'derivc/script.h',
  'derivc/tensor.h',
  'derivc/test_program.h',
  'derivc/types.h',
)
