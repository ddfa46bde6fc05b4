eddy_sources += files(
  'chunk.c',
  'facts.c',
  'filter.c',
  'framing.c',
  'layer.c',
  'output.c',
  'ownership.c',
  'pair.c',
  'pipe.c',
  'stream.c',
  'timeouts.c',
  'write.c',
)
