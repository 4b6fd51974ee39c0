# The package is copied into the build folder, where it finds the shared library by relative path.
foreach name : [
  '__init__.py',
  '_autograd.py',
  '_native.py',
  '_ops.py',
  '_scope.py',
  '_tensor.py',
  '_values.py',
  'py.typed',
]
  import('fs').copyfile(name)
endforeach
