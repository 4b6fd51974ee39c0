# Every kernel is compiled, and may mention any op. The linker drops those of ops that were left out.
kernel_headers = custom_target(
  'complete_headers',
  input: spec_files,
  output: ['derivc_ops.h', 'derivc_kernels.h'],
  command: [derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@'],
)
kernel_include = include_directories('.')
