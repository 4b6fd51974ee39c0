codegen_sources += files(
  'calls.c',
  'entry.c',
  'machine.c',
  'messages.c',
  'numbers.c',
  'points.c',
  'slopes.c',
  'twins.c',
)

# The meson that runs this has a Python, so the tool's build needs no other.
codegen_sources += custom_target(
  input: spec_files,
  output: 'twins_text.h',
  command: [import('python').find_installation(), files('twins_text.py'), '@INPUT@'],
  capture: true,
)
