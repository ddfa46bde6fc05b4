test_programs += {
  'name': 'http-files',
  'sources': files('../../files/rig.c', '../server/rig.c', 'conditions.c', 'paths.c', 'serving.c', 'site.c'),
  'c_args': '-DHAVE_EXAMPLES=@0@'.format(is_variable('examples').to_int()),
  'dependencies': [eddy_http_dep, services_dep],
  'depends': is_variable('examples') ? examples['http_files'] : [],
  'filters': {'1': ['auto'], 'tls': ['auto']},
}

fuzzers += {
  'name': 'file_requests',
  'sources': files('../../../src/http/files/conditions.c', '../../../src/http/message/date.c', '../../../src/http/message/syntax.c'),
  'dependencies': llhttp_dep,
  'include_directories': include_directories('../../../src/http'),
}
