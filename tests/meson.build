# Tests run side by side, where OpenMP's idle threads would spin on the cores that others need.
add_test_setup('default', env: {'OMP_WAIT_POLICY': 'passive'}, is_default: true)

subdir('codegen')
subdir('fuzz')
if get_option('runtime')
  check_dep = dependency('check', required: false, disabler: true)
  if is_disabler(check_dep)
    warning('Check is missing, so the tests in C are left out.')
  endif
  # Each program compiles the harness anew, with its own list of cases.
  harness_dep = declare_dependency(
    sources: 'support/harness.c',
    include_directories: 'support',
    dependencies: [derivc_dep, check_dep],
  )
  subdir('runtime')
  subdir('kernels')
  subdir('nn')
  subdir('pool')
  subdir('vector')
  subdir('transforms')
  subdir('gradients')
  subdir('registry')
  subdir('python')
endif
