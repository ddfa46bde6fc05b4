test_programs += {'name': 'work', 'sources': files('jobs.c')}
