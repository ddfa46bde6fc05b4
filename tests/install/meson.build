# It has its own copy of the library, since a set-uid program ignores the path to the built one.
name_backend = executable(
  'name-backend',
  'name_backend.c',
  dependencies: eddy_private_deps,
  include_directories: public_include,
  objects: libeddy.extract_all_objects(recursive: false),
)

test_programs += {'name': 'install', 'sources': files('set_id.c'), 'depends': name_backend}

# tests/install/run builds its own; this one is for the compiler's and clang-tidy's checks.
if has_http
  executable('ask_for_more', 'ask_for_more.c', dependencies: eddy_http_dep)
endif
