python_tests += files(
  'test_changes.py',
  'test_checkpoint.py',
  'test_compile.py',
  'test_extension.py',
  'test_fusion.py',
  'test_indexing.py',
  'test_jacobians.py',
  'test_language.py',
  'test_meaning.py',
  'test_module.py',
  'test_new_op.py',
  'test_scripts.py',
)
