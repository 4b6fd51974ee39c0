kernel_sources = files(
  'copy.c',
  'creation.c',
  'extrema.c',
  'gemm.c',
  'index.c',
  'matmul.c',
  'nll_loss.c',
  'random.c',
  'reshape.c',
  'slice.c',
  'softmax.c',
  'sort.c',
  'strided.c',
  'sum.c',
  'support.c',
)

kernel_dependencies = [dependency('openblas'), cc.find_library('m', required: false)]
