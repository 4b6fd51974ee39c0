test_runtime = executable(
  'test_runtime',
  files(
    '../support/harness.c',
    'backward.c',
    'call.c',
    'elementwise.c',
    'exchange.c',
    'forward.c',
    'gradcheck.c',
    'helpers.c',
    'in_place.c',
    'memory.c',
    'optim.c',
    'programs.c',
    'resources.c',
    'scope.c',
    'tensor.c',
    'threads.c',
  ),
  dependencies: [derivc_dep, check_dep, dependency('threads')],
  include_directories: include_directories('../support'),
)

test('runtime', test_runtime, timeout: 600)
foreach level : ['baseline', 'avx2']
  test(
    'runtime-' + level,
    test_runtime,
    env: {'DERIVC_VECTOR_LEVEL': level, 'CK_RUN_CASE': 'elementwise'},
  )
endforeach
