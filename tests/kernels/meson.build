test(
  'kernels',
  executable(
    'test_kernels',
    files(
      '../support/harness.c',
      'creation.c',
      'index.c',
      'loss.c',
      'matmul.c',
      'pointwise.c',
      'reduction.c',
      'reorder.c',
      'views.c',
    ),
    dependencies: [derivc_dep, check_dep, cc.find_library('m', required: false)],
    include_directories: include_directories('../support'),
  ),
)
