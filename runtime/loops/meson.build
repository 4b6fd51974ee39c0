# Each source is compiled once per vector level and floating dtype; vector.h says how.
vector_sources += files('copy_block_vector.c', 'elementwise/totals_vector.c')

vector_levels = {'baseline': ['-DDV_VECTOR_BITS=128']}
if host_machine.cpu_family() == 'x86_64'
  vector_levels += {
    'avx2': ['-DDV_VECTOR_BITS=256', '-mavx2', '-mfma'],
    'avx512': [
      '-DDV_VECTOR_BITS=512',
      '-mavx512f',
      '-mavx512dq',
      '-mavx512vl',
      '-mavx512bw',
      '-mfma',
      '-mprefer-vector-width=512',
    ],
  }
endif

# Every program carries the baseline, and few x86-64 CPUs still need it, so there it is kept small.
is_rarely_run = vector_levels.has_key('avx2') and get_option('b_sanitize') == 'none'
baseline_optimization = is_rarely_run ? 'optimization=s' : loop_optimization

# The functions of complex elements are written as generated loops are, and so compiled like them.
vector_objects = [
  static_library(
    'derivc_steps',
    'elementwise/step_functions.c',
    c_args: runtime_c_args + portable_loop_args,
    gnu_symbol_visibility: 'hidden',
    include_directories: [runtime_include, '..'],
    override_options: [loop_optimization],
    pic: true,
  ).extract_all_objects(recursive: false),
]
foreach level, level_args : vector_levels
  foreach bits : ['32', '64']
    vector_objects += static_library(
      'derivc_float@0@_@1@'.format(bits, level),
      vector_sources + (bits == '64' ? vector64_sources : []),
      c_args: runtime_c_args + level_args + [
        '-DDV_REAL_BITS=' + bits,
        '-DDV_LEVEL=' + level,
        '-ffp-contract=fast',
        '-fno-math-errno',
      ],
      gnu_symbol_visibility: 'hidden',
      include_directories: [runtime_include, '..'],
      override_options: [level == 'baseline' ? baseline_optimization : loop_optimization],
      pic: true,
    ).extract_all_objects(recursive: false)
  endforeach
endforeach
