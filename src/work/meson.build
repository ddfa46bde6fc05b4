eddy_sources += files('work.c', 'work_crew.c')
