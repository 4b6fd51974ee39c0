kernel_sources = files(
  'copy.c',
  'creation.c',
  'extrema.c',
  'gemm.c',
  'index.c',
  'lines.c',
  'matmul.c',
  'moments.c',
  'nll_loss.c',
  'random.c',
  'reshape.c',
  'scan.c',
  'slice.c',
  'softmax.c',
  'sort.c',
  'strided.c',
  'sum.c',
  'support.c',
)

kernel_dependencies = [dependency('openblas'), cc.find_library('m', required: false)]
