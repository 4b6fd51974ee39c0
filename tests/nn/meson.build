test(
  'nn',
  executable(
    'test_nn',
    files(
      'convolution.c',
      'layers.c',
      'losses.c',
      'normalization.c',
      'pooling.c',
    ),
    dependencies: harness_dep,
  ),
)
