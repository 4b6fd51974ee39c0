# A program of its own, as it replaces malloc. So do the sanitizers, under which the pool is off.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  test(
    'pool',
    executable(
      'test_pool',
      files('../support/harness.c', 'pool.c'),
      dependencies: [derivc_dep, check_dep],
      include_directories: include_directories('../support'),
    ),
    timeout: 300,
  )
endif
