test(
  'transforms',
  executable(
    'test_transforms',
    files(
      '../runtime/helpers.c',
      'custom.c',
      'custom_mistakes.c',
      'debug.c',
      'functions.c',
      'jacobians.c',
      'vmap.c',
    ),
    dependencies: harness_dep,
    include_directories: '../runtime',
  ),
  timeout: 600,
)
