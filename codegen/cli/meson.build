codegen_sources += files(
  'commands.c',
  'fix.c',
  'manual.c',
  'options.c',
  'output.c',
  'project.c',
  'run.c',
)
