built_backends = []
eddy_sources += files('support/poll_call.c')

config.set10(
  'EDDY_HAVE_PPOLL',
  cc.has_header_symbol('poll.h', 'ppoll', args: feature_args),
)

if get_option('select').allowed()
  built_backends += 'select'
  eddy_sources += files('select.c')
  mask_size = cc.sizeof('fd_mask', prefix: '#include <sys/select.h>', args: feature_args)
  config.set('EDDY_FD_SET_WORD', mask_size == 8 ? 'uint64_t' : 'uint32_t')
endif

if get_option('poll').allowed()
  built_backends += 'poll'
  eddy_sources += files('poll.c')
endif

has_epoll = cc.has_header('sys/epoll.h')
if get_option('epoll').require(has_epoll, error_message: 'this system has no epoll').allowed()
  built_backends += 'epoll'
endif

uring_option = get_option('io_uring').require(has_epoll, error_message: 'io_uring needs Linux')
uring_dep = dependency('liburing', include_type: 'system', required: uring_option, version: '>=2.3')
if uring_dep.found()
  built_backends += 'io_uring'
  eddy_sources += files('uring/polls.c', 'uring/ring.c', 'uring/uring.c')
  eddy_private_deps += uring_dep
endif

# io_uring hands the few descriptors that it can't poll to epoll.
if 'epoll' in built_backends or 'io_uring' in built_backends
  eddy_sources += files('epoll.c')
  config.set10('EDDY_HAVE_EPOLL_PWAIT2', cc.has_header_symbol('sys/syscall.h', 'SYS_epoll_pwait2'))
endif

kqueue_prefix = '#include <sys/types.h>\n#include <sys/event.h>'
kqueue_native = not has_epoll and cc.has_header('sys/event.h', prefix: '#include <sys/types.h>')
libkqueue_dep = dependency('', required: false)
if not kqueue_native
  libkqueue_dep = dependency('libkqueue', method: 'pkg-config', required: get_option('kqueue'))
endif
if get_option('kqueue').allowed() and (kqueue_native or libkqueue_dep.found())
  built_backends += 'kqueue'
  eddy_sources += files('kqueue/kqueue.c', kqueue_native ? 'kqueue/native.c' : 'kqueue/emulated.c')
  eddy_private_deps += libkqueue_dep.as_system()
  config.set10('EDDY_KQUEUE_EMULATED', not kqueue_native)
  config.set('EDDY_KEVENT_COUNT', host_machine.system() == 'netbsd' ? 'size_t' : 'int')
  config.set10(
    'EDDY_HAVE_KQUEUE1',
    kqueue_native and cc.has_function('kqueue1', args: feature_args, prefix: kqueue_prefix),
  )
  config.set10(
    'EDDY_HAVE_LIBKQUEUE_DRAIN',
    cc.has_function('libkqueue_drain_pending_close', dependencies: libkqueue_dep),
  )
endif

# libevent and libev are loaded at run time, so only their headers are needed here.
on_macos = host_machine.system() == 'darwin'
libevent_dep = dependency(
  'libevent_core',
  include_type: 'system',
  method: 'pkg-config',
  version: ['>=2.1.11', '<2.2'],
  required: get_option('libevent'),
)
if libevent_dep.found()
  built_backends += 'libevent'
  eddy_sources += files('libevent/libevent.c', 'libevent/library.c')
  # As the library's own dependency, it would be in eddy.pc, and every user would need it.
  add_project_dependencies(
    libevent_dep.partial_dependency(compile_args: true, includes: true),
    language: 'c',
  )
  config.set_quoted(
    'EDDY_LIBEVENT_FILE',
    on_macos ? 'libevent_core-2.1.7.dylib' : 'libevent_core-2.1.so.7',
  )
endif

if cc.has_header('ev.h', required: get_option('libev'))
  built_backends += 'libev'
  eddy_sources += files('libev.c')
  config.set_quoted('EDDY_LIBEV_FILE', on_macos ? 'libev.4.dylib' : 'libev.so.4')
endif

if 'libevent' in built_backends or 'libev' in built_backends
  eddy_sources += files(
    has_epoll ? 'support/inner_queue_epoll.c' : 'support/inner_queue_hidden.c',
    'support/loader.c',
    'support/slots.c',
  )
endif

if built_backends.length() == 0
  error('every backend is disabled; enable at least one')
endif
foreach name : ['select', 'poll', 'epoll', 'kqueue', 'libevent', 'libev', 'io_uring']
  config.set10('EDDY_BUILT_' + name.to_upper(), name in built_backends)
endforeach
