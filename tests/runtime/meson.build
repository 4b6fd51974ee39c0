# A program per floor of the runtime. Each file NAME.c is a case, which CK_RUN_CASE=NAME runs alone.
suites = {
  'heap': ['heap/memory.c', 'heap/scope.c', 'heap/tensor.c'],
  'loops': ['loops/elementwise.c', 'loops/resources.c'],
  'engine': [
    'engine/backward.c',
    'engine/call.c',
    'engine/forward.c',
    'engine/in_place.c',
    'engine/parts.c',
    'engine/programs.c',
    'engine/threads.c',
  ],
  'transforms': [
    'transforms/checkpoint.c',
    'transforms/custom.c',
    'transforms/custom_mistakes.c',
    'transforms/jacobians.c',
    'transforms/vmap.c',
  ],
  'ops': [
    'ops/convolution/convolution.c',
    'ops/creation/creation.c',
    'ops/index/index.c',
    'ops/layers/layers.c',
    'ops/loss/loss.c',
    'ops/loss/losses.c',
    'ops/matmul/matmul.c',
    'ops/normalization/normalization.c',
    'ops/pointwise/pointwise.c',
    'ops/pooling/pooling.c',
    'ops/reduction/reduction.c',
    'ops/reorder/reorder.c',
    'ops/views/views.c',
  ],
  # The kernels with vector code and threads, against plain loops, at sizes around every boundary.
  'vector': ['ops/attention/attention.c', 'ops/fourier/fourier.c', 'ops/matmul/products.c', 'ops/reduction/lines.c'],
  'extras': ['extras/debug.c', 'extras/exchange.c', 'extras/gradcheck.c', 'extras/optim.c', 'extras/training.c'],
}
# A program of its own, as it replaces malloc. So do the sanitizers, under which the pool is off.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  suites += {'pool': ['heap/pool.c']}
endif
if blas.found() and openmp.found()
  suites += {'host': ['ops/matmul/host.c']}
endif
if blas.found()
  suites += {'linalg': ['ops/linalg/blocked.c']}
endif

support_include = include_directories('../support', '../../runtime')
support_library = static_library(
  'test_support',
  '../support/functions.c',
  '../support/helpers.c',
  '../support/samples.c',
  dependencies: [derivc_dep.partial_dependency(includes: true, sources: true), check_dep],
)

foreach name, sources : suites
  cases = []
  foreach source : sources
    cases += 'X(@0@)'.format(fs.stem(source))
  endforeach
  harness = static_library(
    name + '_harness',
    '../support/harness.c',
    c_args: ['-DSUITE_NAME="@0@"'.format(name), '-DTEST_CASES(X)=' + ' '.join(cases)],
    dependencies: [derivc_dep.partial_dependency(includes: true, sources: true), check_dep],
    include_directories: support_include,
  )
  program = executable(
    'test_' + name,
    sources,
    dependencies: [derivc_dep, check_dep],
    include_directories: support_include,
    link_args: name == 'host' ? ['-Wl,--wrap=cblas_dgemm,--wrap=dpotrf_'] : [],
    link_with: [harness, support_library],
  )
  if name in ['loops', 'vector']
    foreach level : vector_levels.keys()
      test(name + '-' + level, program, env: {'DERIVC_VECTOR_LEVEL': level}, suite: 'runtime', timeout: 600)
    endforeach
  else
    test(name, program, suite: 'runtime', timeout: 600)
  endif
  if name == 'host'
    # As OpenBLAS runs on a CPU that it does not know.
    test('host-prescott', program, env: {'OPENBLAS_CORETYPE': 'Prescott'}, suite: 'runtime', timeout: 600)
  endif
endforeach

python_tests += files(
  'extras/test_exchange.py',
  'ops/attention/test_awkward_attention.py',
  'ops/creation/test_numbers.py',
  'ops/fourier/test_fourier.py',
  'ops/index/test_awkward_index.py',
  'ops/index/test_grouped.py',
  'ops/index/test_layouts.py',
  'ops/linalg/test_awkward_linalg.py',
  'ops/linalg/test_least_squares.py',
  'ops/linalg/test_linalg.py',
  'ops/loss/test_awkward_loss.py',
  'ops/matmul/test_einsum.py',
  'ops/normalization/test_awkward_normalization.py',
  'ops/normalization/test_instances.py',
  'ops/order/test_search.py',
  'ops/pointwise/test_awkward_pointwise.py',
  'ops/pointwise/test_complex.py',
  'ops/pointwise/test_distributions.py',
  'ops/pointwise/test_values.py',
  'ops/reduction/test_awkward_reduction.py',
  'ops/scan/test_awkward_scan.py',
  'ops/softmax/test_awkward_softmax.py',
  'ops/sparse/test_sparse.py',
  'ops/test_kernel_calls.py',
  'ops/test_long_lines.py',
  'ops/test_references.py',
)
