test(
  'transforms',
  executable(
    'test_transforms',
    files(
      '../runtime/helpers.c',
      '../support/harness.c',
      'custom.c',
      'custom_mistakes.c',
      'debug.c',
      'functions.c',
      'jacobians.c',
      'vmap.c',
    ),
    dependencies: [derivc_dep, check_dep],
    include_directories: include_directories('../support', '../runtime'),
  ),
  timeout: 600,
)
