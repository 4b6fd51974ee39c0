test(
  'kernels',
  executable(
    'test_kernels',
    files(
      'creation.c',
      'index.c',
      'loss.c',
      'matmul.c',
      'pointwise.c',
      'reduction.c',
      'reorder.c',
      'views.c',
    ),
    dependencies: harness_dep,
  ),
)
