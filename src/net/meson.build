eddy_sources += files(
  'address.c',
  'binding.c',
  'connector.c',
  'resolver.c',
  'server.c',
  'server_events.c',
  'sockets.c',
  'system_resolver.c',
  'threads.c',
)

install_headers(
  '../../include/eddy/address.h',
  '../../include/eddy/resolver.h',
  '../../include/eddy/socket.h',
  '../../include/eddy/threads.h',
  subdir: 'eddy',
)

config.set10('EDDY_HAVE_ABSTRACT_SOCKETS', host_machine.system() == 'linux')
