classifier = executable(
  'classifier',
  'classifier.c',
  dependencies: [derivc_dep, cc.find_library('m', required: false)],
)
