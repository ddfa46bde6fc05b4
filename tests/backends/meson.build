backend_test_depends = []

# One program for each way of linking the libraries that two backends load.
libev_dep = cc.find_library('ev', required: false)
if 'libevent' in built_backends and 'libev' in built_backends and libev_dep.found()
  whole_libevent_dep = dependency('libevent', method: 'pkg-config')
  foreach name, libraries : {
    'neither': [],
    'libevent': [whole_libevent_dep],
    'core': [libevent_dep],
    'libev': [libev_dep],
    'libevent-libev': [libevent_dep, libev_dep],
    'libev-libevent': [libev_dep, libevent_dep],
  }
    backend_test_depends += executable(
      'links-' + name,
      'linked_program.c',
      dependencies: [libraries, eddy_dep, cc.find_library('dl', required: false)],
      # Some compilers drop unused libraries whatever b_asneeded says.
      link_args: cc.get_supported_link_arguments('-Wl,--no-as-needed'),
      override_options: test_options + ['b_asneeded=false'],
    )
  endforeach
endif

backend_test_sources = files('busy_fds.c', 'long_runs.c', 'lost_fds.c', 'outlived.c', 'threads.c')
if has_seccomp
  backend_test_sources += files('refusals.c')
endif
backend_test_deps = [cc.find_library('dl', required: false)]
if 'io_uring' in built_backends
  backend_test_sources += files('old_kernels.c')
  backend_test_deps += uring_dep
endif
# A sanitizer has a dlopen() of its own, and Mach-O doesn't let a program replace a library's calls.
if sanitizers == 'none' and not on_macos
  backend_test_sources += files('missing_libraries.c')
endif
if backend_test_depends.length() > 0
  backend_test_sources += files('link_orders.c')
endif

test_programs += {
  'name': 'backends',
  'sources': backend_test_sources,
  'dependencies': backend_test_deps,
  'depends': backend_test_depends,
}
