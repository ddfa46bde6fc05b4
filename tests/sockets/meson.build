test_programs += {
  'name': 'sockets',
  'sources': files(
    '../net/peer.c',
    '../process/ptys.c',
    'handover.c',
    'netcat.c',
    'options.c',
    'passing.c',
    'rig.c',
    'servers.c',
    'threads.c',
  ) + (has_http ? files('http.c') : []),
  'c_args': '-DHAVE_TLS=@0@'.format((has_tls and has_http).to_int()),
  'dependencies': [has_http ? eddy_http_dep : [], has_tls ? certificates_dep : []],
  'depends': [
    get_variable('net_examples', []),
    get_variable('examples', {}).get('netcat', []),
    get_variable('examples', {}).get('tls_echo', []),
  ],
}

# This program stands in for system calls, which the other must get as they are.
test_programs += {
  'name': 'socket-model',
  'sources': files('../net/failing_calls.c', '../net/peer.c', 'model.c', 'rig.c'),
  'dependencies': cc.find_library('dl', required: false),
}
