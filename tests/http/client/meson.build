test_programs += {
  'name': 'http-client',
  'sources': files(
    '../../net/mock_resolver.c',
    'gateways.c',
    'hosts.c',
    has_tls ? 'https.c' : 'https_missing.c',
    'lifetime.c',
    'misuse.c',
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
    'verdicts.c',
  ),
  'c_args': [
    '-DHAVE_EXAMPLES=@0@'.format(is_variable('http_get').to_int()),
    '-DHAVE_TLS=@0@'.format(has_tls.to_int()),
  ],
  'dependencies': [eddy_http_dep, services_dep, has_tls ? certificates_dep : []],
  'depends': get_variable('http_get', []),
  'filters': {'1': ['auto'], '2': ['io_uring'], 'tls': ['auto']},
}

# This program stands in for system calls, which the others must get as they are.
test_programs += {
  'name': 'http-faults',
  'sources': files('../../net/failing_calls.c', 'faults.c'),
  'dependencies': [eddy_http_dep, cc.find_library('dl', required: false)],
}
