resolver_tests = files('../net/mock_resolver.c', 'cares.c', 'lookups.c', 'text.c')
if has_http
  resolver_tests += files('http.c')
endif

test_programs += {
  'name': 'resolver',
  'sources': resolver_tests,
  'dependencies': has_http ? eddy_http_dep : [],
  'depends': get_variable('integration_examples', {}).get('cares_resolver', []),
}
