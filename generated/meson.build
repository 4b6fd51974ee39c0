generated_names = ['derivc_ops.h', 'derivc_kernels.h', 'op_tests.c', 'registry.c', 'origins.c']
foreach index : range(32)
  generated_names += (index < 10 ? 'ops_0@0@.c' : 'ops_@0@.c').format(index)
endforeach

spec_files = files('../derivatives.yaml', '../native_functions.yaml') + formula_files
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
  command: [derivc, 'gen', '@INPUT@', '--out', '@OUTDIR@', import_arguments],
  depend_files: imported,
)

generated_headers = [generated[0], generated[1]]
generated_tests = generated[2]
generated_include = include_directories('.')

generated_sources = []
foreach index : range(3, generated_names.length())
  generated_sources += generated[index]
endforeach

# <derivc/element.h> says why loops need the first three flags. The next three keep GCC from moving a
# call back under the selection that it feeds, which leaves the loop scalar. The ops are optimised
# whatever the build type, and have no debug information, which would slow every build.
generated_library = static_library(
  'derivc_ops',
  generated_sources,
  generated_headers,
  c_args: cc.get_supported_arguments(
    '-fno-math-errno',
    '-fno-trapping-math',
    '-fwrapv',
    '-fno-tree-sink',
    '-fno-thread-jumps',
    '-fno-tree-pre',
    '-funswitch-loops',
    '-ftree-vectorize',
    '-fvect-cost-model=dynamic',
    '--param=vect-epilogues-nomask=0',
    '-ffunction-sections',
    '-fdata-sections',
    '-fno-semantic-interposition',
  ),
  gnu_symbol_visibility: 'hidden',
  include_directories: runtime_include,
  override_options: ['debug=false', 'optimization=' + (get_option('b_sanitize') == 'none' ? '2' : '1')],
  pic: true,
)
