generated_names = ['derivc_ops.h', 'derivc_kernels.h', 'op_tests.c', 'registry.c', 'origins.c']
foreach index : range(op_file_count)
  generated_names += (index < 10 ? 'ops_0@0@.c' : 'ops_@0@.c').format(index)
endforeach

generated_install_dirs = []
foreach name : generated_names
  generated_install_dirs += name == 'derivc_ops.h' ? get_option('includedir') : false
endforeach

# Meson turns the backslashes of a command into slashes, so the pattern goes by the environment.
launcher = []
launcher_environment = {}
if get_option('select') != ''
  launcher = ['sh', '-c', 'exec "$@" --select="$DERIVC_SELECT"', 'sh']
  launcher_environment = {'DERIVC_SELECT': get_option('select')}
endif

imported = []
import_arguments = []
if get_option('import_derivatives') != ''
  imported = files(meson.project_source_root() / get_option('import_derivatives'))
  import_arguments = ['--import', imported]
endif

generated = custom_target(
  'ops',
  input: spec_files,
  output: generated_names,
  command: [launcher, derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@', import_arguments],
  env: launcher_environment,
  depend_files: imported,
  install: true,
  install_dir: generated_install_dirs,
)

generated_headers = [generated[0], generated[1]]
generated_tests = generated[2]
generated_include = include_directories('.')

kernel_headers = generated_headers
kernel_include = generated_include
if get_option('select') != ''
  subdir('complete')
endif

generated_sources = []
foreach index : range(3, generated_names.length())
  generated_sources += generated[index]
endforeach

# The first three flags do for an older GCC what DV_KEEP_SELECTIONS does from version 12 on.
# The ops are optimised whatever the build type, and have no debug
# information, which would slow every build.
generated_library = static_library(
  'derivc_ops',
  generated_sources,
  generated_headers,
  c_args: library_c_args + portable_loop_args + cc.get_supported_arguments(
    '-fno-tree-sink',
    '-fno-thread-jumps',
    '-fno-tree-pre',
    '-funswitch-loops',
    '-malign-data=abi',
    '-fvect-cost-model=dynamic',
    '--param=vect-epilogues-nomask=0',
  ),
  gnu_symbol_visibility: 'hidden',
  include_directories: runtime_include,
  override_options: ['debug=false', loop_optimization],
  pic: true,
)
