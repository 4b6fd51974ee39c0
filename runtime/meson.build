runtime_sources = files(
  'autograd/backward.c',
  'autograd/derived_tangent.c',
  'autograd/engine.c',
  'autograd/formula.c',
  'autograd/leaf.c',
  'autograd/level.c',
  'autograd/ops.c',
  'autograd/record.c',
  'autograd/release.c',
  'autograd/saved.c',
  'autograd/schedule.c',
  'autograd/tangent.c',
  'autograd/transforms.c',
  'autograd/view.c',
  'check/batched.c',
  'check/comparison.c',
  'check/gradcheck.c',
  'check/op_test.c',
  'check/reference.c',
  'core/error.c',
  'core/memory.c',
  'core/pool.c',
  'core/random.c',
  'core/scope.c',
  'core/scratch.c',
  'core/threads.c',
  'core/version.c',
  'custom/apply.c',
  'custom/context.c',
  'custom/derivatives.c',
  'custom/record.c',
  'debug/anomaly.c',
  'debug/dot.c',
  'debug/hooks.c',
  'dispatch/arguments.c',
  'dispatch/call.c',
  'dispatch/in_place.c',
  'dispatch/kernel.c',
  'dispatch/registry.c',
  'elementwise/complex_math.c',
  'elementwise/driver.c',
  'elementwise/group.c',
  'elementwise/op.c',
  'elementwise/plan.c',
  'elementwise/stream.c',
  'elementwise/vector_level.c',
  'optim/adamw.c',
  'optim/optimizer.c',
  'optim/sgd.c',
  'tensor/convert.c',
  'tensor/copy.c',
  'tensor/dtype.c',
  'tensor/iterator.c',
  'tensor/layout.c',
  'tensor/properties.c',
  'tensor/strided_copy.c',
  'tensor/tensor.c',
  'tensor/values.c',
  'vmap/call.c',
  'vmap/jacobian.c',
  'vmap/level.c',
  'vmap/loop.c',
  'vmap/ops.c',
  'vmap/rules.c',
  'vmap/transforms.c',
  'vmap/write.c',
)

subdir('exchange')
subdir('kernels')
subdir('script')
subdir('sparse')

blas = dependency('openblas', required: get_option('blas'))
openmp = dependency('openmp', required: get_option('openmp'))
summary({'OpenBLAS and LAPACK': blas.found(), 'Jansson': jansson.found(), 'OpenMP': openmp.found()}, bool_yn: true)
kernel_dependencies = [blas, jansson, openmp, dependency('threads'), cc.find_library('m', required: false)]

# What a program adds when it links the static library.
static_link_args = ['-Wl,--gc-sections']
if cc.compiles('#include <features.h>\nint recent[__GLIBC_PREREQ(2, 36) ? 1 : -1];', name: 'glibc 2.36')
  # The ops' tables are full of pointers, each with a relocation of 24 bytes unless they are packed.
  static_link_args += cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
endif
static_libraries = ['-pthread'] + (openmp.found() ? ['-fopenmp'] : [])
if jansson.found()
  static_libraries += '-Wl,--push-state,--as-needed,-ljansson,--pop-state'
endif
if blas.found()
  static_libraries += ['-L' + blas.get_variable('libdir', default_value: '/usr/lib'), '-lopenblas']
endif

runtime_c_args = library_c_args + (blas.found() ? ['-DDV_HAS_BLAS'] : [])

subdir('vector')

# The kernels are apart because they alone must wait for, and follow, the generated headers.
kernel_library = static_library(
  'derivc_kernels',
  kernel_sources,
  kernel_headers,
  c_args: runtime_c_args,
  dependencies: kernel_dependencies,
  gnu_symbol_visibility: 'hidden',
  include_directories: [runtime_include, kernel_include],
  pic: true,
)

# It is not installed, but only a library that may be is a full archive, which objcopy can read.
unwinding_library = static_library(
  'derivc_unwinding',
  runtime_sources,
  script_sources,
  c_args: runtime_c_args,
  dependencies: kernel_dependencies,
  gnu_symbol_visibility: 'hidden',
  include_directories: runtime_include,
  objects: [
    kernel_library.extract_all_objects(recursive: false),
    generated_library.extract_all_objects(recursive: false),
    vector_objects,
  ],
  install: true,
  install_dir: false,
  pic: true,
)

# Unwinding tables would be a seventh of a small program. A sanitizer's reports need them.
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
removed = get_option('b_sanitize') == 'none' ? ['--remove-section=.eh_frame'] : []
libderivc_static = custom_target(
  input: unwinding_library,
  output: 'libderivc.a',
  command: [objcopy, removed, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir'),
)

soversion = meson.project_version().split('.')[0]
libderivc_shared = shared_library(
  'derivc',
  dependencies: kernel_dependencies,
  include_directories: [runtime_include, generated_include],
  install: true,
  link_args: static_link_args + cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  link_whole: unwinding_library,
  soversion: soversion,
  version: meson.project_version(),
)

derivc_dep = declare_dependency(
  dependencies: kernel_dependencies,
  include_directories: [runtime_include, generated_include],
  link_args: static_link_args,
  link_with: libderivc_static,
  sources: generated_headers,
  variables: {'generated_cflags': ' '.join(portable_loop_args)},
)
meson.override_dependency('derivc', derivc_dep)
