test(
  'nn',
  executable(
    'test_nn',
    files(
      '../support/harness.c',
      'convolution.c',
      'layers.c',
      'losses.c',
      'normalization.c',
      'pooling.c',
    ),
    dependencies: [derivc_dep, check_dep, cc.find_library('m', required: false)],
    include_directories: include_directories('../support'),
  ),
)
