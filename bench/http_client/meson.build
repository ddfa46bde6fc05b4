bench_curl_dep = dependency('libcurl', include_type: 'system', required: false)
if has_http and bench_curl_dep.found()
  executable(
    'http-client-load',
    files('curl_load.c', 'eddy_load.c', 'main.c'),
    dependencies: [bench_curl_dep, eddy_http_dep],
    link_with: bench_worker,
  )
endif
