codegen_sources += files(
  'backward.c',
  'checkpoint.c',
  'flow.c',
  'fuse.c',
  'group.c',
  'pinned.c',
  'region.c',
  'runs.c',
  'schedule.c',
)
