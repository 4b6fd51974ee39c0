codegen_sources += files(
  'casadi.c',
  'files.c',
  'function.c',
  'header.c',
  'matrix.c',
  'ports.c',
  'settings.c',
  'tests.c',
)

codegen_sources += custom_target(
  input: 'tester.h',
  output: 'tester_text.h',
  command: [embed_text, '@INPUT@'],
  capture: true,
)
