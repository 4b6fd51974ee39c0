test_vector = executable(
  'test_vector',
  files('fourier.c', 'lines.c', 'products.c', 'samples.c'),
  dependencies: harness_dep,
)

# A level that the CPU lacks runs as the widest that it has.
foreach level : vector_levels.keys()
  test('vector-' + level, test_vector, env: {'DERIVC_VECTOR_LEVEL': level}, timeout: 300)
endforeach
