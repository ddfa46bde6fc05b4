test_programs += {
  'name': 'http-message',
  'sources': files('plain.c', 'requests.c'),
  'dependencies': llhttp_dep,
  'include_directories': [private_include, include_directories('../../../src/http')],
  'objects': [libeddy_http.extract_objects(http_message_sources), llhttp_objects],
}
