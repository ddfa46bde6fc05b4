# eddy-bench, and a helper program for each library, since libev and libevent share symbol names.

bench_helper_dir = get_option('libexecdir') / 'eddy'

# The installed programs find each other and libeddy by relative paths, so the prefix can move.
bench_paths = {}
foreach name, ends : {
  'bin_to_helpers': [get_option('bindir'), bench_helper_dir],
  'bin_to_lib': [get_option('bindir'), get_option('libdir')],
  'helpers_to_lib': [bench_helper_dir, get_option('libdir')],
}
  from_parts = (get_option('prefix') / ends[0]).split('/')
  to_parts = (get_option('prefix') / ends[1]).split('/')
  shared = 0
  foreach part : from_parts
    if part != to_parts.get(shared, '/')
      break
    endif
    shared += 1
  endforeach
  steps = ['.']
  foreach i : range(shared, from_parts.length())
    steps += '..'
  endforeach
  foreach i : range(shared, to_parts.length())
    steps += to_parts[i]
  endforeach
  bench_paths += {name: '/'.join(steps)}
endforeach

bench_system = host_machine.system()
subdir('driver')

# A folder of workloads adds its descriptions to bench_catalogs, and a dictionary to bench_families
# that gives its sources for each helper: 'eddy', 'libev', 'libevent', 'libuv', 'glib' or 'epoll'.
bench_catalogs = []
bench_families = []
subdir('jobs')
subdir('lines')
subdir('spawn')
subdir('udp')
subdir('files')
subdir('watching')
subdir('emitter')
subdir('names')
subdir('streams')

eddy_bench = executable(
  'eddy-bench',
  bench_driver_sources,
  bench_catalogs,
  dependencies: [bench_driver_dep, eddy_dep],
  install: true,
  install_rpath: own_folder / bench_paths['bin_to_lib'],
)
install_man('eddy-bench.1')

bench_include = include_directories('adapters', 'worker', 'workloads')
bench_has_affinity = cc.has_header_symbol('sched.h', 'sched_setaffinity', args: feature_args)
bench_worker = static_library(
  'bench-worker',
  files(
    'adapters/mailbox.c',
    'worker/clocks.c',
    'worker/harness.c',
    'worker/load.c',
    'worker/main.c',
    'worker/rounds.c',
    'worker/sockets.c',
    bench_has_affinity ? 'worker/placement_affinity.c' : 'worker/placement_none.c',
    bench_system == 'linux' ? 'worker/resident_procfs.c' : 'worker/resident_rusage.c',
  ),
  c_args: '-DMAXRSS_UNIT=@0@'.format(bench_system == 'darwin' ? 1 : 1024),
  dependencies: threads_dep,
  include_directories: bench_include,
)

bench_fd_workloads = files('workloads/chain.c', 'workloads/listeners.c', 'workloads/serving.c')
bench_library_workloads = bench_fd_workloads + files(
  'workloads/deferred.c',
  'workloads/lifecycle.c',
  'workloads/posts.c',
  'workloads/signals.c',
  'workloads/timer_changes.c',
  'workloads/timer_firing.c',
  'workloads/timer_latency.c',
  'workloads/timer_set.c',
)

bench_libraries = {'eddy': [eddy_dep]}
if cc.has_header_symbol('ev.h', 'ev_io_modify')
  bench_libraries += {'libev': [cc.find_library('ev', required: false)]}
endif
bench_libraries += {
  'libevent': [
    dependency('libevent_core', version: '>=2.1', required: false),
    dependency('libevent_pthreads', required: false),
  ],
  'libuv': [dependency('libuv', required: false)],
  'glib': [dependency('glib-2.0', required: false, include_type: 'system')],
}
if cc.has_header_symbol('sys/epoll.h', 'epoll_create1')
  bench_libraries += {'epoll': []}
endif

bench_helpers = []
foreach name, needs : bench_libraries
  found = true
  foreach need : needs
    found = found and need.found()
  endforeach
  if not found
    continue
  endif
  helper_sources = []
  helper_include = [bench_include]
  # GLib is a peer only for the emitter.
  if name != 'glib'
    helper_sources += [
      files('adapters' / name / 'adapter.c'),
      files(name in ['epoll', 'libev'] ? 'adapters/plain_server.c' : 'adapters' / name / 'server.c'),
      name == 'epoll' ? bench_fd_workloads : bench_library_workloads,
    ]
    helper_include += include_directories('adapters' / name)
  endif
  foreach family : bench_families
    helper_sources += family.get(name, [])
  endforeach
  bench_helpers += executable(
    'eddy-bench-' + name,
    helper_sources,
    # eddy's header has its calls skip the PLT, so the peers' calls do too.
    c_args: cc.get_supported_arguments('-fno-plt', '-fno-strict-aliasing'),
    dependencies: [needs, threads_dep],
    include_directories: helper_include,
    install: true,
    install_dir: bench_helper_dir,
    install_rpath: own_folder / bench_paths['helpers_to_lib'],
    objects: bench_worker.extract_all_objects(recursive: false),
  )
endforeach

subdir('http_client')

subdir('http')

subdir('tls')
subdir('websocket')
