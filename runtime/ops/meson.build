# The files of each family of ops, in alphabetical order. NAME_vector.c is compiled once per vector
# level and floating dtype, and NAME_vector64.c for float64 alone.
op_families = {
  'attention': ['attention.c', 'attention.dv', 'attention_vector.c', 'offset.c', 'reference.dv'],
  'convolution': [
    'convolution.c',
    'convolution.dv',
    'depthwise.c',
    'depthwise_vector.c',
    'patches.c',
    'reference.dv',
    'windows.c',
    'windows.dv',
  ],
  'creation': [
    'copy.c',
    'creation.c',
    'creation.dv',
    'item.c',
    'random.c',
    'reference.dv',
    'sampling.dv',
  ],
  'fourier': ['fft.c', 'fft_vector64.c', 'fourier.dv', 'short_time.dv', 'transform.c'],
  'index': [
    'crowds.c',
    'grouped.dv',
    'groups.c',
    'index.c',
    'index.dv',
    'index_rows.c',
    'lookups.c',
    'positions.c',
    'positions_vector64.c',
    'reference.dv',
    'rows.c',
    'walk.c',
  ],
  'layers': ['layers.dv', 'recurrent.dv'],
  'linalg': [
    'blocked.c',
    'bordered.c',
    'bordered.dv',
    'cofactors.c',
    'exponential.c',
    'factor.c',
    'factorization.dv',
    'lapack.c',
    'least_squares.dv',
    'norms.dv',
    'panel.c',
    'reference.dv',
    'reflectors.dv',
    'solve.dv',
    'spectrum.c',
    'spectrum.dv',
    'tensors.dv',
  ],
  'loss': [
    'cross_entropy.dv',
    'ctc.dv',
    'elementwise_loss.dv',
    'label_sets.c',
    'margins.dv',
    'nll_loss.c',
    'paths.c',
    'reference.dv',
  ],
  'matmul': [
    'blas.c',
    'complex_gemm.c',
    'contraction.dv',
    'einsum.dv',
    'gemm.c',
    'gemm_vector.c',
    'matmul.c',
    'matmul.dv',
    'reference.dv',
  ],
  'normalization': [
    'batch_norm.c',
    'normalization.dv',
    'normalize.c',
    'normalize_vector.c',
    'reference.dv',
    'residual.c',
  ],
  'order': [
    'extrema.c',
    'extrema_vector.c',
    'order.dv',
    'quantiles.dv',
    'reference.dv',
    'search.dv',
    'sort.c',
  ],
  'pointwise': [
    'activation.dv',
    'bessel.dv',
    'complex.c',
    'complex.dv',
    'distributions.dv',
    'elementary.dv',
    'imported.dv',
    'piecewise.dv',
    'pointwise.dv',
    'precision.dv',
    'reference.dv',
    'representation.c',
    'special.dv',
    'strong_zero.dv',
    'synonyms.dv',
  ],
  'pooling': [
    'grid.dv',
    'pooling.dv',
    'reference.dv',
    'resample.c',
    'upsampling.dv',
    'window_argmax.c',
  ],
  'reduction': [
    'distances.c',
    'distances_vector.c',
    'lines.c',
    'moments.c',
    'moments_vector.c',
    'pairs.dv',
    'reduction.dv',
    'reference.dv',
    'statistics.dv',
    'sum.c',
    'sum_vector.c',
  ],
  'reorder': ['pad.c', 'pad.dv', 'reference.dv', 'reorder.c', 'reorder.dv'],
  'scan': [
    'complex_scan.c',
    'cumprod_derivative.c',
    'differences.dv',
    'product.c',
    'reference.dv',
    'scan.c',
    'scan.dv',
  ],
  'softmax': ['reference.dv', 'softmax.c', 'softmax.dv', 'softmax_vector.c'],
  'sparse': ['coo.c', 'forms.c', 'matching.c', 'products.c', 'sparse.dv'],
  'views': [
    'copies.dv',
    'diagonal.c',
    'diagonal.dv',
    'joining.dv',
    'overlap.c',
    'overlap.dv',
    'reference.dv',
    'reshape.c',
    'shape.dv',
    'slice.c',
    'splitting.dv',
    'strided.c',
  ],
}

script_names = []
kernel_sources = files('support.c')
vector_sources = []
vector64_sources = []
foreach family, names : op_families
  foreach name : names
    if name.endswith('.dv')
      script_names += 'runtime/ops' / family / name
    elif name.endswith('_vector.c')
      vector_sources += files(family / name)
    elif name.endswith('_vector64.c')
      vector64_sources += files(family / name)
    else
      kernel_sources += files(family / name)
    endif
  endforeach
endforeach
