test_programs += {
  'name': 'load',
  'sources': files('quick.c'),
  'depends': [
    executable('bursts', 'bursts.c', dependencies: eddy_dep),
    executable('trims', 'trims.c', dependencies: eddy_dep),
    executable('connections', 'connections.c', 'crowd.c', dependencies: eddy_dep),
  ],
}

if has_tls and has_http and host_machine.system() == 'linux'
  executable('services', 'services.c', 'visitors.c', dependencies: [eddy_http_dep, eddy_tls_dep])
endif
