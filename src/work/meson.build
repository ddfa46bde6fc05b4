eddy_sources += files('job_table.c', 'pool.c', 'work.c')
