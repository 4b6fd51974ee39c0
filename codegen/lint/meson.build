codegen_sources += files(
  'aliases.c',
  'arguments.c',
  'changes.c',
  'compilable.c',
  'division.c',
  'entries.c',
  'power.c',
  'saving.c',
  'torchgen.c',
  'well_known.c',
)
