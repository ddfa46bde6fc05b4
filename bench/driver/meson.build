bench_has_sysctl = cc.has_function(
  'sysctlbyname',
  prefix: '#include <sys/types.h>\n#include <sys/sysctl.h>',
)
bench_cpu_sysctl = {'darwin': 'machdep.cpu.brand_string', 'netbsd': 'machdep.cpu_brand'}.get(
  bench_system,
  'hw.model',
)

# Taking turns, judging the figures and printing a row: for eddy-bench and bench/http/compare.
bench_driver = static_library(
  'bench-driver',
  files(
    'advice.c',
    'advice_text.c',
    'helper.c',
    'machine.c',
    'measure.c',
    'messages.c',
    'results.c',
    'table.c',
    'words.c',
    bench_has_sysctl ? 'cpu_sysctl.c' : 'cpu_procfs.c',
  ),
  c_args: [
    '-DHELPERS_FROM_BINDIR="@0@"'.format(bench_paths['bin_to_helpers']),
    '-DCPU_MODEL_SYSCTL="@0@"'.format(bench_cpu_sysctl),
  ],
)
bench_driver_dep = declare_dependency(
  dependencies: cc.find_library('m', required: false),
  include_directories: include_directories('.'),
  link_with: bench_driver,
)

bench_driver_sources = files(
  'catalog.c',
  'contenders.c',
  'csv.c',
  'json.c',
  'listings.c',
  'main.c',
  'options.c',
  'plan.c',
  'report.c',
  'svg.c',
)
