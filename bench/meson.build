# compiled.py builds the libtorch side, which needs PyTorch.
bench_worker = static_library('worker', 'inputs.c', 'worker.c')

executable('derivc_side', 'sides/derivc.c', dependencies: derivc_dep, link_whole: bench_worker)

executable(
  'loop_side',
  'sides/loop.c',
  c_args: ['-fopenmp-simd', '-fno-math-errno', '-fno-trapping-math'],
  dependencies: cc.find_library('m', required: false),
  link_whole: bench_worker,
)

executable('yaml_events', 'yaml_events.c', dependencies: dependency('yaml-0.1'))
