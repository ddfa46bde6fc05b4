if not has_tls
  subdir_done()
endif

tls_examples = []
foreach name : ['tls_echo', 'https_hello']
  tls_examples += get_variable('examples', {}).get(name, [])
endforeach

test_programs += {
  'name': 'tls',
  'sources': files(
    '../net/peer.c',
    'contexts.c',
    'faults.c',
    'handshakes.c',
    'options.c',
    'programs.c',
    'raw_peer.c',
    'rig.c',
    'sessions.c',
    'streams.c',
    'verification.c',
  ),
  'c_args': '-DHAVE_EXAMPLES=@0@'.format((tls_examples.length() == 2).to_int()),
  'dependencies': [certificates_dep, services_dep],
  'depends': tls_examples,
  'include_directories': private_include,
}

fuzzers += {
  'name': 'tls_texts',
  'sources': files('../../src/tls/failure.c', '../../src/tls/names.c', '../../src/tls/pem.c'),
  'dependencies': openssl_dep,
}
