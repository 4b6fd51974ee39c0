codegen_sources += files(
  'commands.c',
  'fix.c',
  'init.c',
  'manual.c',
  'options.c',
  'output.c',
  'project.c',
  'run.c',
)

# The tool finds these beside the base spec, as they lie in the sources.
if not is_cross
  install_subdir('../templates', install_dir: spec_dir / 'codegen')
endif
