codegen_sources += files(
  'aliases.c',
  'changes.c',
  'compilable.c',
  'division.c',
  'entries.c',
  'saving.c',
  'well_known.c',
)
