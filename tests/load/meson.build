test_programs += {
  'name': 'load',
  'sources': files('quick.c'),
  'depends': [
    executable('bursts', 'bursts.c', dependencies: eddy_dep),
    executable('trims', 'trims.c', dependencies: eddy_dep),
    executable('connections', 'connections.c', 'crowd.c', dependencies: eddy_dep),
  ],
}
