foreach target : ['formula', 'header', 'schema', 'script']
  sources = [target + '.c', 'harness.c']
  if get_option('fuzz')
    executable(target, sources, dependencies: codegen_dep, link_args: '-fsanitize=fuzzer', native: is_cross)
  else
    test(
      target + '_corpus',
      executable(target, sources, 'replay.c', dependencies: codegen_dep, native: is_cross),
      args: meson.current_source_dir() / 'corpus' / target,
      suite: 'codegen',
    )
  endif
endforeach
