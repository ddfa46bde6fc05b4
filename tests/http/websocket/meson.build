if not has_websocket
  subdir_done()
endif

websocket_examples = is_variable('examples') ? [examples['ws_chat'], examples['ws_echo']] : []
test_programs += {
  'name': 'websocket',
  'sources': [
    files(
      '../server/rig.c',
      'closing.c',
      'compression.c',
      'flow.c',
      'frames.c',
      'groups.c',
      'lifetime.c',
      'opening.c',
      'others.c',
      'peer.c',
    ),
    # For the proof that the raw server owes.
    files(
      '../../../src/http/message/syntax.c',
      '../../../src/http/websocket/crypto.c',
      '../../../src/http/websocket/handshake.c',
    ),
  ],
  'c_args': [
    '-DHAVE_EXAMPLES=@0@'.format(is_variable('examples').to_int()),
    '-DHAVE_TLS=@0@'.format(has_tls.to_int()),
    '-DHAVE_ZLIB=@0@'.format(has_zlib.to_int()),
  ],
  'dependencies': [eddy_http_dep, websocket_dep, has_tls ? [eddy_tls_dep, certificates_dep] : []],
  'include_directories': [private_include, include_directories('../../../src/http')],
  'depends': websocket_examples,
  'filters': {'1': ['auto'], 'tls': ['auto']},
}

foreach name : ['websocket_frames', 'websocket_headers']
  fuzzers += {
    'name': name,
    'dependencies': [http_tls_dep, llhttp_dep, websocket_dep],
    'include_directories': include_directories('../../../src/http'),
    'objects': libeddy_http.extract_all_objects(recursive: true),
  }
endforeach
