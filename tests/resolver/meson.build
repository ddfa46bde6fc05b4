test_programs += {
  'name': 'resolver',
  'sources': files('../net/mock_resolver.c', 'cares.c', 'lookups.c', 'text.c'),
  'depends': get_variable('integration_examples', {}).get('cares_resolver', []),
}
