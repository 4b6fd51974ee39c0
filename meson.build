project(
  'derivc',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

# The tool runs during the build, so a cross build makes it for the building machine.
is_cross = meson.is_cross_build()
add_languages('c', native: is_cross)
cc = meson.get_compiler('c')
fs = import('fs')
common_c_args = ['-D_POSIX_C_SOURCE=200809L', '-Wshadow', '-Wstrict-prototypes']
add_project_arguments(common_c_args, language: 'c')
add_project_arguments(common_c_args, language: 'c', native: true)

# A section per function lets a static link drop every op that a program does not reach. The
# static library passes through objcopy, which spoils objects that are left for link-time optimisation.
library_c_args = cc.get_supported_arguments(
  '-ffunction-sections',
  '-fdata-sections',
  '-fno-lto',
  '-fno-semantic-interposition',
)
# Small programs pay for padding before loops, but with none, the workloads of small ops are slower.
library_c_args += cc.get_supported_arguments('-falign-loops=8')
if get_option('b_sanitize') == 'none'
  library_c_args += cc.get_supported_arguments('-falign-functions=1', '-falign-jumps=1')
  # The static library loses its unwinding tables, so the debug information gets a copy of them.
  library_c_args += cc.first_supported_argument('-fforce-dwarf-frame', '-fno-dwarf2-cfi-asm')
endif

# <derivc/generated/element.h> says why loops need these. GCC and Clang both take them.
portable_loop_args = ['-fno-math-errno', '-fno-trapping-math', '-ftree-vectorize']

# Loops are optimised whatever the build type, but less under a sanitizer, which slows the compiler.
loop_optimization = 'optimization=' + {'none': '2', 'thread': '0'}.get(get_option('b_sanitize'), '1')

# Takes a target and a start. Installed parts find each other by such paths, so a prefix can move.
relative_path = ['python3', '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))']
soversion = meson.project_version().split('.')[0]
spec_dir = get_option('datadir') / 'derivc'

subdir('runtime/include')
subdir('runtime/ops')
spec_names = ['derivatives.yaml', 'native_functions.yaml'] + script_names
spec_files = files(spec_names)
subdir('codegen')
if get_option('runtime')
  subdir('generated')
  subdir('runtime')
  subdir('python')
endif
subdir('install')

# These need every op, and are of no use to a project that has derivc as a subproject.
if get_option('select') == '' and not meson.is_subproject()
  if get_option('runtime')
    subdir('examples')
  endif
  if get_option('runtime') and not is_cross
    subdir('bench')
  endif
  if not is_cross
    subdir('tests')
  endif
endif
