loop_examples = []
foreach name : ['custom_backend', 'phases', 'raw_http', 'timers']
  loop_examples += executable(name, name + '.c', dependencies: eddy_dep)
endforeach

# These join eddy to other libraries, and are built where those are installed.
integration_examples = {}
foreach name, package : {
  'cares_resolver': 'libcares',
  'curl_multi': 'libcurl',
  'glib_embed': 'glib-2.0',
  'redis_async': 'hiredis',
}
  library = dependency(package, include_type: 'system', required: false)
  if library.found()
    integration_examples += {name: executable(name, name + '.c', dependencies: [eddy_dep, library])}
  endif
endforeach

net_examples = []
foreach name : ['chat_server', 'echo_server', 'multicore_server', 'rate_limit', 'tcp_proxy']
  net_examples += executable(name, name + '.c', dependencies: eddy_dep)
endforeach

http_server_examples = []
foreach name : has_http ? ['http_counter', 'http_echo', 'http_events', 'http_hello'] : []
  http_server_examples += executable(name, name + '.c', dependencies: eddy_http_dep)
endforeach

time_limit = executable('time_limit', 'time_limit.c', dependencies: eddy_dep)

if has_http
  http_get = executable('http_get', 'http_get.c', dependencies: eddy_http_dep)
endif

examples = {}
if has_http
  examples += {'http_proxy': executable('http_proxy', 'http_proxy.c', dependencies: eddy_http_dep)}
endif
foreach name : ['on_pty', 'supervisor', 'udp_echo', 'copy_file', 'tail_follow', 'watch_tree']
  examples += {name: executable(name, name + '.c', dependencies: eddy_dep)}
endforeach
foreach name : has_tls and has_http ? ['tls_echo', 'https_hello'] : []
  examples += {name: executable(name, name + '.c', dependencies: [eddy_tls_dep, eddy_http_dep])}
endforeach

examples += {
  'netcat': executable(
    'netcat',
    'netcat.c',
    c_args: has_tls ? '-DWITH_TLS' : [],
    dependencies: has_tls ? eddy_tls_dep : eddy_dep,
  ),
}
foreach name : has_http ? ['http_files', 'ws_chat', 'ws_echo'] : []
  examples += {name: executable(name, name + '.c', dependencies: eddy_http_dep)}
endforeach
