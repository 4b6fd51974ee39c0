# compiled.py builds the libtorch side, which needs PyTorch.
bench_worker = static_library('worker', 'inputs.c', 'worker.c')

executable('print_inputs', 'print_inputs.c', 'inputs.c')

bench_models = custom_target(
  input: ['sides/native_functions.yaml', 'sides/models.dv'],
  output: ['bench_ops.c', 'bench_ops.h'],
  depfile: 'bench_ops.d',
  command: [derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@', '--extend', '--name', 'bench'],
)

executable(
  'derivc_side',
  'sides/derivc.c',
  bench_models,
  c_args: portable_loop_args,
  dependencies: derivc_dep,
  link_whole: bench_worker,
)

executable(
  'loop_side',
  'sides/loop.c',
  c_args: ['-fopenmp-simd', '-fno-math-errno', '-fno-trapping-math'],
  dependencies: cc.find_library('m', required: false),
  link_whole: bench_worker,
)

executable('yaml_events', 'yaml_events.c', dependencies: dependency('yaml-0.1'))
