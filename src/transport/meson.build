eddy_sources += files(
  'descriptor.c',
  'device.c',
  'file.c',
  'handover.c',
  'inbox.c',
  'open.c',
  'passing.c',
  'send_file.c',
  'socket.c',
  'splice.c',
  'system.c',
  'turns.c',
)

install_headers('../../include/eddy/handover.h', subdir: 'eddy')

foreach name, header : {'accept4': 'sys/socket.h', 'sigtimedwait': 'signal.h', 'splice': 'fcntl.h'}
  config.set10('EDDY_HAVE_' + name.to_upper(), cc.has_header_symbol(header, name, args: feature_args))
endforeach

# Three systems, three signatures.
foreach system : ['linux', 'freebsd', 'darwin']
  config.set10('EDDY_HAVE_@0@_SENDFILE'.format(system.to_upper()), host_machine.system() == system)
endforeach
