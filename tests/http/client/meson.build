test_programs += {
  'name': 'http-client',
  'sources': files(
    '../../net/mock_resolver.c',
    'hosts.c',
    'lifetime.c',
    'nginx.c',
    'odd.c',
    'peer.c',
    'pool.c',
    'queue.c',
    'redirects.c',
    'requests.c',
    'responses.c',
    'uploads.c',
    'urls.c',
  ),
  'c_args': '-DHAVE_EXAMPLES=@0@'.format(is_variable('http_get').to_int()),
  'dependencies': [eddy_http_dep, services_dep],
  'depends': get_variable('http_get', []),
}

# This program stands in for system calls, which the others must get as they are.
test_programs += {
  'name': 'http-faults',
  'sources': files('../../net/failing_calls.c', 'faults.c'),
  'dependencies': [eddy_http_dep, cc.find_library('dl', required: false)],
}
