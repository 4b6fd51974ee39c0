# A program of its own, as it replaces malloc. So do the sanitizers, under which the pool is off.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  test('pool', executable('test_pool', 'pool.c', dependencies: harness_dep), timeout: 300)
endif
