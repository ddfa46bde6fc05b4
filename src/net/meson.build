eddy_sources += files(
  'accept.c',
  'address.c',
  'binding.c',
  'chunk.c',
  'closing.c',
  'completions.c',
  'connector.c',
  'flush.c',
  'hub.c',
  'input.c',
  'output.c',
  'pipe.c',
  'readiness.c',
  'resolver.c',
  'server.c',
  'stream.c',
  'system.c',
  'system_resolver.c',
  'timeouts.c',
  'write.c',
)

foreach name, header : {'accept4': 'sys/socket.h', 'sigtimedwait': 'signal.h'}
  config.set10('EDDY_HAVE_' + name.to_upper(), cc.has_header_symbol(header, name, args: feature_args))
endforeach

install_headers(
  '../../include/eddy/address.h',
  '../../include/eddy/resolver.h',
  subdir: 'eddy',
)

config.set10('EDDY_HAVE_ABSTRACT_SOCKETS', host_machine.system() == 'linux')

# Three systems, three signatures.
foreach system : ['linux', 'freebsd', 'darwin']
  config.set10('EDDY_HAVE_@0@_SENDFILE'.format(system.to_upper()), host_machine.system() == system)
endforeach

# macOS and some BSDs let a send on a blocking socket wait despite the flag.
config.set10('EDDY_SEND_HONOURS_DONTWAIT', host_machine.system() == 'linux')
