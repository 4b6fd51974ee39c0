test(
  'registry',
  executable(
    'test_registry',
    files('arguments.c', 'main.c'),
    generated_tests,
    dependencies: [derivc_dep, check_dep],
  ),
  timeout: 600,
)
