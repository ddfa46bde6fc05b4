test_programs += {
  'name': 'net',
  'sources': files(
    'addresses.c',
    'closing.c',
    'connector.c',
    'descriptors.c',
    'emitter.c',
    'examples.c',
    'failures.c',
    'filters.c',
    'framing.c',
    'lifecycle.c',
    'limits.c',
    'mock_resolver.c',
    'peer.c',
    'pipes.c',
    'reading.c',
    'server.c',
    'sharing.c',
    'verdicts.c',
    'writing.c',
  ),
  'depends': get_variable('net_examples', []),
}

fuzzers += {'name': 'framing'}

# This program stands in for system calls, which the others must get as they are.
test_programs += {
  'name': 'stream-model',
  'sources': files(
    'failing_calls.c',
    'mock_resolver.c',
    'peer.c',
    'random_streams.c',
    'splicing.c',
    'stream_actions.c',
    'stream_model.c',
  ),
  'dependencies': cc.find_library('dl', required: false),
  'filters': {'1': ['auto', 'select', 'libev'], '2': ['io_uring', 'poll', 'libevent'], 'tls': ['auto']},
}

# The backend's table is private to the library, so this program has its own copy of that.
if 'io_uring' in built_backends
  test_programs += {
    'name': 'wrapped-uring',
    'sources': files('peer.c', 'replacing.c'),
    'dependencies': eddy_private_deps,
    'include_directories': private_include,
    'objects': libeddy.extract_all_objects(recursive: false),
  }
endif
