formula_files = files(
  'creation.dv',
  'imported.dv',
  'index.dv',
  'loss.dv',
  'matmul.dv',
  'pointwise.dv',
  'reduction.dv',
  'shape.dv',
)
