eddy_sources += files(
  'broadcast.c',
  'dial.c',
  'ends.c',
  'inbox.c',
  'messages.c',
  'outbox.c',
  'sender.c',
  'settings.c',
  'udp.c',
)

install_headers('../../../include/eddy/udp.h', subdir: 'eddy')

config.set10('EDDY_HAVE_MMSG', cc.has_header_symbol('sys/socket.h', 'recvmmsg', args: feature_args))
config.set10('EDDY_HAVE_UDP_OFFLOAD', cc.has_header_symbol('netinet/udp.h', 'UDP_GRO', args: feature_args))
foreach type : ['in_pktinfo', 'ip_mreqn', 'group_source_req']
  config.set10(
    'EDDY_HAVE_' + type.to_upper(),
    cc.has_type('struct ' + type, args: feature_args, prefix: '#include <netinet/in.h>'),
  )
endforeach
