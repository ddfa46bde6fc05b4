/* Reaps the children that no loop watches any more. */
#ifndef EDDY_PROCESS_REAPER_H
#define EDDY_PROCESS_REAPER_H

#include "exit_watch.h"

/*
 * Takes a list of watches over. One thread reaps and frees each as its child ends, and then ends
 * itself. If the system has no thread to give, they stay zombies until the process exits.
 */
void eddy_reap_later(list_link *watches);

#endif
