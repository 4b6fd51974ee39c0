test(
  'kernels',
  executable(
    'test_kernels',
    files(
      'creation.c',
      'harness.c',
      'index.c',
      'loss.c',
      'matmul.c',
      'pointwise.c',
      'reduction.c',
      'views.c',
    ),
    dependencies: [derivc_dep, check_dep, cc.find_library('m', required: false)],
  ),
)
