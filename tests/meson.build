check_dep = dependency('check', required: false, disabler: true)

subdir('codegen')
subdir('fuzz')
if get_option('runtime')
  subdir('runtime')
  subdir('kernels')
  subdir('nn')
  subdir('pool')
  subdir('vector')
  subdir('transforms')
  subdir('gradients')
  subdir('python')
endif
