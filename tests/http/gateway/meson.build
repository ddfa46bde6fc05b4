test_programs += {
  'name': 'http-gateway',
  'sources': files('../../net/peer.c', '../server/rig.c', 'failures.c', 'messages.c', 'programs.c', 'scene.c', 'splicing.c', 'tunnels.c'),
  'c_args': '-DHAVE_EXAMPLES=@0@'.format(is_variable('examples').to_int()),
  'dependencies': [eddy_http_dep, services_dep],
  'depends': is_variable('examples') ? examples['http_proxy'] : [],
  'filters': {'1': ['auto'], '2': ['io_uring'], 'tls': ['auto']},
}
