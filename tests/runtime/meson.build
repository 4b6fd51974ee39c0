test_runtime = executable(
  'test_runtime',
  files(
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
  dependencies: harness_dep,
)

test('runtime', test_runtime, timeout: 600)
foreach level : ['baseline', 'avx2']
  test(
    'runtime-' + level,
    test_runtime,
    env: {'DERIVC_VECTOR_LEVEL': level, 'CK_RUN_CASE': 'elementwise'},
  )
endforeach
