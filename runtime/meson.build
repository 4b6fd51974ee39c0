runtime_sources = files(
  'engine/backward/backward.c',
  'engine/backward/claim.c',
  'engine/backward/engine.c',
  'engine/backward/part.c',
  'engine/backward/schedule.c',
  'engine/call/arguments.c',
  'engine/call/call.c',
  'engine/call/derived_tangent.c',
  'engine/call/formula.c',
  'engine/call/group.c',
  'engine/call/rows.c',
  'engine/call/in_place.c',
  'engine/call/kernel.c',
  'engine/call/leaf.c',
  'engine/call/tier.c',
  'engine/call/ops.c',
  'engine/call/record.c',
  'engine/call/saved.c',
  'engine/call/tangent.c',
  'engine/call/view.c',
  'engine/script/gradients.c',
  'engine/script/lists.c',
  'engine/script/numbers.c',
  'engine/script/place.c',
  'extras/check/batched.c',
  'extras/check/comparison.c',
  'extras/check/gradcheck.c',
  'extras/check/op_test.c',
  'extras/check/reference.c',
  'extras/debug/anomaly.c',
  'extras/debug/dot.c',
  'extras/debug/hooks.c',
  'extras/optim/adam.c',
  'extras/optim/clip.c',
  'extras/optim/optimizer.c',
  'extras/optim/sgd.c',
  'extras/training/optimizer_state.c',
  'extras/training/random_state.c',
  'extras/training/resume.c',
  'extras/training/state.c',
  'heap/accumulator.c',
  'heap/dtype.c',
  'heap/error.c',
  'heap/layout.c',
  'heap/memory.c',
  'heap/owned.c',
  'heap/pool.c',
  'heap/properties.c',
  'heap/random.c',
  'heap/release.c',
  'heap/scope.c',
  'heap/scratch.c',
  'heap/tensor.c',
  'heap/values.c',
  'heap/version.c',
  'loops/convert.c',
  'loops/copy.c',
  'loops/elementwise/complex_math.c',
  'loops/elementwise/driver.c',
  'loops/elementwise/op.c',
  'loops/elementwise/plan.c',
  'loops/elementwise/steps.c',
  'loops/elementwise/stream.c',
  'loops/iterator.c',
  'loops/strided_copy.c',
  'loops/threads.c',
  'loops/vector_level.c',
  'ops/registry.c',
  'transforms/checkpoint/checkpoint.c',
  'transforms/checkpoint/recipe.c',
  'transforms/custom/apply.c',
  'transforms/custom/context.c',
  'transforms/custom/derivatives.c',
  'transforms/custom/record.c',
  'transforms/transforms.c',
  'transforms/vmap/call.c',
  'transforms/script/checkpoint.c',
  'transforms/script/transforms.c',
  'transforms/vmap/fused.c',
  'transforms/vmap/jacobian.c',
  'transforms/vmap/tier.c',
  'transforms/vmap/loop.c',
  'transforms/vmap/ops.c',
  'transforms/vmap/rules.c',
  'transforms/vmap/transforms.c',
  'transforms/vmap/write.c',
)

subdir('extras/exchange')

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
  # A static LAPACK needs Fortran's runtime, which only a machine with its development files has.
  foreach name : ['gfortran', 'quadmath']
    if cc.find_library(name, required: false).found()
      static_libraries += '-Wl,--push-state,--as-needed,-l@0@,--pop-state'.format(name)
    endif
  endforeach
endif
# Those libraries need libm after them, and pkg-config would drop a second -lm.
static_libraries += '-Wl,-lm'

runtime_c_args = library_c_args + (blas.found() ? ['-DDV_HAS_BLAS'] : [])

vector_sources += files('extras/optim/optim_vector.c')
subdir('loops')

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
