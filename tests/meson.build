criterion_dep = dependency('criterion', required: get_option('tests'))
if not criterion_dep.found()
  subdir_done()
endif

# Each folder adds its programs to this list, as dictionaries:
#   name          the program is built as tests/test-NAME
#   sources       files(...)
#   dependencies  optional, beyond libeddy and the harness
#   depends       optional, targets that the tests run or read
#   filters       optional, {value of EDDY_TEST_FILTERS: [backends]}: further runs, see scrambler.h
#   branches      optional, {files, c_args, include_directories}: it has its own copy of the library,
#                 in which those files are compiled as for another system
#   c_args, include_directories, link_args, objects   optional, as for executable()
test_programs = []
# And its fuzz targets to this one, in the same way; see fuzz/meson.build.
fuzzers = []

subdir('support')
subdir('services')
subdir('backends')
subdir('loop')
subdir('net')
subdir('integrations')
subdir('process')
subdir('sockets')
subdir('bench')
subdir('install')
subdir('model')
subdir('load')
subdir('work')
subdir('resolver')
subdir('udp')
mocks_other_kernels = host_machine.system() == 'linux' and cc.has_header('gnu/libc-version.h')
subdir('darwin')
subdir('bsd')
subdir('files')
subdir('watch')
subdir('tls')
if has_http
  subdir('http/message')
  subdir('http/client')
  subdir('http/server')
  subdir('http/files')
  subdir('http/gateway')
  subdir('http/websocket')
endif
subdir('fuzz')

# Above the core, these backends run the same code as epoll. Such runs are in the suite "repeated",
# which the quick sanitizer steps leave out.
core_programs = ['backends', 'integrations', 'load', 'loop', 'model', 'wall-clock']
like_epoll = ['select', 'poll', 'libevent', 'libev']

foreach program : test_programs
  name = program['name']
  repeated = name in core_programs ? [] : like_epoll
  # HTTP sees only streams, whose own tests cover io_uring.
  repeated += name.startswith('http-') or name == 'websocket' ? ['io_uring'] : []
  objects = [program.get('objects', [])]
  if 'branches' in program
    branches = program['branches']
    recompiled = []
    others = []
    foreach source : eddy_sources
      if import('fs').name(source) in branches['files']
        recompiled += source
      else
        others += source
      endif
    endforeach
    objects += static_library(
      name + '-branches',
      recompiled,
      build_by_default: false,
      c_args: branches['c_args'],
      dependencies: eddy_private_deps,
      include_directories: [branches.get('include_directories', []), public_include, private_include],
      override_options: test_options,
    ).extract_all_objects(recursive: false)
    objects += libeddy.extract_objects(others)
  endif
  binary = executable(
    'test-' + name,
    program['sources'],
    c_args: program.get('c_args', []),
    dependencies: [
      harness_dep,
      program.get('dependencies', []),
      has_tls and 'tls' in program.get('filters', {}) ? tls_filter_dep : [],
    ],
    export_dynamic: true,
    include_directories: program.get('include_directories', []),
    link_args: program.get('link_args', []),
    objects: objects,
    override_options: test_options,
  )
  foreach run : ['once', 'select', 'poll', 'epoll', 'kqueue', 'libevent', 'libev', 'io_uring']
    test(
      name + '-' + run,
      binary,
      args: ['--jobs=2'],
      depends: program.get('depends', []),
      env: {
        'EDDY_BACKEND': run == 'once' ? 'auto' : run,
        'EDDY_TEST_KIND': run == 'once' ? 'once' : 'backend',
      },
      suite: [name, run] + (run in repeated ? ['repeated'] : []),
      timeout: 300,
    )
  endforeach
  foreach filters, backends : program.get('filters', {})
    # The stream model covers the scrambling filters; above it, TLS stands for them.
    is_like_tls = name != 'stream-model' and filters != 'tls' and has_tls and 'tls' in program['filters']
    foreach backend : backends
      test(
        '-'.join(name, 'filters', filters, backend),
        binary,
        args: ['--jobs=2'],
        depends: program.get('depends', []),
        env: {'EDDY_BACKEND': backend, 'EDDY_TEST_KIND': 'backend', 'EDDY_TEST_FILTERS': filters},
        suite: [name, 'filters'] + (is_like_tls or backend in repeated ? ['repeated'] : []),
        timeout: 300,
      )
    endforeach
  endforeach
endforeach
