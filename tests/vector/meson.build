test_vector = executable(
  'test_vector',
  files('../support/harness.c', 'lines.c', 'products.c', 'samples.c'),
  dependencies: [derivc_dep, check_dep, cc.find_library('m', required: false)],
  include_directories: include_directories('../support'),
)

# A level that the CPU lacks runs as the widest that it has.
foreach level : vector_levels.keys()
  test('vector-' + level, test_vector, env: {'DERIVC_VECTOR_LEVEL': level}, timeout: 300)
endforeach
