codegen_sources += files(
  'arena.c',
  'cut.c',
  'map.c',
  'paths.c',
  'source.c',
  'strings.c',
  'suggest.c',
  'table.c',
  'writer.c',
)
