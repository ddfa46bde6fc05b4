#include "thread.h"

#include <errno.h>
#include <signal.h>

/*
 * musl and macOS give a thread too little stack for code written for a main thread. With 32 bits,
 * glibc gives too much: a few hundred threads would take all the addresses.
 */
enum {
    PROGRAM_STACK = 2 * 1024 * 1024
};

int eddy_thread_start(pthread_t *thread, size_t stack, void *(*body)(void *arg), void *arg)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return -error;
    size_t usual = 0;
    pthread_attr_getstacksize(&attributes, &usual);
    if (stack || usual < PROGRAM_STACK || sizeof(void *) == 4)
        pthread_attr_setstacksize(&attributes, stack ? stack : PROGRAM_STACK);

    sigset_t all, before;
    sigfillset(&all);
    /* A fault whose signal is blocked kills the process, past the program's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(thread, &attributes, body, arg);
    /* A program's thread-local variables come out of the stack, and may not fit a small one. */
    if (error == EINVAL)
        error = pthread_create(thread, NULL, body, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}
