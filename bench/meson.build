# compiled.py builds the libtorch side, which needs PyTorch.
bench_worker = static_library('worker', 'inputs.c', 'worker.c')

executable('derivc_side', 'sides/derivc.c', dependencies: derivc_dep, link_whole: bench_worker)

# As for the generated loops, the last three flags keep GCC from leaving a selection scalar.
executable(
  'loop_side',
  'sides/loop.c',
  c_args: cc.get_supported_arguments(
    '-fopenmp-simd',
    '-fno-math-errno',
    '-fno-trapping-math',
    '-fno-tree-sink',
    '-fno-thread-jumps',
    '-fno-tree-pre',
  ),
  dependencies: cc.find_library('m', required: false),
  link_whole: bench_worker,
)

executable('yaml_events', 'yaml_events.c', dependencies: dependency('yaml-0.1'))
