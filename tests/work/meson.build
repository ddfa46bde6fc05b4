# Look-ups are private to the library, so this program has its own copy of that.
test_programs += {
  'name': 'work',
  'sources': files('jobs.c', 'lookups.c'),
  'dependencies': eddy_private_deps,
  'include_directories': private_include,
  'objects': libeddy.extract_all_objects(recursive: false),
}
