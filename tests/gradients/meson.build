test_gradients = executable(
  'test_gradients',
  'main.c',
  generated_tests,
  dependencies: [derivc_dep, check_dep],
  include_directories: support_include,
)

foreach level : ['baseline', 'avx2', 'avx512']
  test(
    'gradients-' + level,
    test_gradients,
    env: {'DERIVC_VECTOR_LEVEL': level},
    suite: level == 'avx2' ? [] : ['once'],
    timeout: 600,
  )
endforeach
