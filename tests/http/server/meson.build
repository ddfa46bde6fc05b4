test_programs += {
  'name': 'http-server',
  'sources': files(
    'connections.c',
    'leaving.c',
    'programs.c',
    'random.c',
    'refusals.c',
    'requests.c',
    'responses.c',
    'rig.c',
    'server.c',
    'shutdown.c',
    'timeouts.c',
  ),
  'c_args': '-DHAVE_EXAMPLES=@0@'.format(is_variable('http_server_examples').to_int()),
  'dependencies': [eddy_http_dep, services_dep],
  'depends': get_variable('http_server_examples', []),
}
