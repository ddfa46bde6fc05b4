/*
 * Child processes.
 *
 * The loop owns a process, reaps it, and frees it when its exit callback returns. No other child is
 * ever waited for, and no signal handler is installed. A process belongs to its loop's thread.
 *
 * eddy_loop_free() leaves children running, unless they were started with `kill_on_free`. It closes
 * their streams and calls their exit callbacks, and a thread reaps them when they end. The end of a
 * thread does the same for its default loop. A forked copy of the loop leaves the parent's children
 * alone.
 */
#ifndef EDDY_PROCESS_H
#define EDDY_PROCESS_H

#include <eddy/stream.h>
#include <eddy/terminal.h>

#include <sys/types.h>

EDDY_BEGIN_DECLS

struct termios;

/** A child process. */
typedef struct eddy_process eddy_process;

/** What one of the child's standard descriptors is joined to. */
typedef enum eddy_stdio_kind {
    /**
     * The parent's descriptor of the same number, or /dev/null if that is closed or close-on-exec.
     * For a child with a `pty`, it is the pty.
     */
    EDDY_STDIO_INHERIT,
    /** /dev/null. */
    EDDY_STDIO_NULL,
    /** A pipe, whose other end is a new stream. */
    EDDY_STDIO_STREAM,
    /**
     * A copy of the descriptor `fd`, which stays the caller's. A connected socket becomes blocking
     * for the caller too. A stream on it works as before; code of your own needs MSG_DONTWAIT.
     */
    EDDY_STDIO_FD,
    /** For standard error only: whatever standard output is, as with 2>&1. */
    EDDY_STDIO_OUTPUT,
} eddy_stdio_kind;

/** One standard descriptor. It is part of eddy_spawn_options, and never grows. */
typedef struct eddy_stdio {
    eddy_stdio_kind kind;
    /** For EDDY_STDIO_FD. */
    int fd;
    /** For EDDY_STDIO_STREAM: its handlers, which get the `arg` of eddy_spawn(). May be NULL. */
    const eddy_stream_handlers *handlers;
    /** For EDDY_STDIO_STREAM: where to store it. May be NULL for output that has handlers. */
    eddy_stream **stream;
} eddy_stdio;

/** A further descriptor for the child, with its flags as they are. This struct never grows. */
typedef struct eddy_child_fd {
    /** The caller's descriptor, which stays open. It may be close-on-exec. */
    int fd;
    /** Its number in the child, from 3 up. The default is the same number. */
    int as;
} eddy_child_fd;

/** Who the child runs as. This struct never grows. */
typedef struct eddy_identity {
    uid_t user;
    gid_t group;
    /** Its supplementary groups. It gets none of the parent's, if the parent may drop them. */
    const gid_t *groups;
    size_t group_count;
} eddy_identity;

/**
 * A new terminal for the child. Setting `handlers` or `stream` asks for one. It is part of
 * eddy_spawn_options, and never grows.
 *
 * One stream writes the terminal's input and reads its output, which ends once the child has exited
 * and nothing else has the terminal open. Closing or ending the stream hangs the terminal up; to
 * end only the input, use eddy_terminal_send_eof(). eddy_terminal_set_size() resizes it.
 */
typedef struct eddy_pty {
    /** The stream's handlers, which get the `arg` of eddy_spawn(). */
    const eddy_stream_handlers *handlers;
    /** Where to store the stream. */
    eddy_stream **stream;
    /** Its size at first. The default is 80 by 24. */
    eddy_terminal_size window;
    /** Its settings at first. The default is the system's, with line editing of UTF-8 and echo. */
    const struct termios *settings;
} eddy_pty;

/** Options for eddy_spawn(). Zero is the default for each. */
typedef struct eddy_spawn_options {
    /** sizeof(eddy_spawn_options). */
    size_t size;
    /** The whole environment, as "NAME=value" strings and a NULL. The default is the parent's. */
    const char *const *environment;
    /** The child's working folder. The default is the parent's. */
    const char *folder;
    /** Standard input, output and error. */
    eddy_stdio input, output, error;
    /** Starts a process group, so that eddy_process_kill() reaches the child's children too. */
    bool new_group;
    /** Has no effect: a child outlives its loop unless `kill_on_free` is set. */
    bool outlives_loop;
    /**
     * eddy_loop_free() sends SIGKILL, as eddy_process_kill() would, and gives all such children a
     * second to go.
     */
    bool kill_on_free;
    /** Starts a session, which has no controlling terminal. It is a new group too. */
    bool new_session;
    /** Signals that the parent ignores stay ignored, as nohup needs. */
    bool keep_ignored_signals;
    /** The child also gets every descriptor that isn't close-on-exec, so none of the library's. */
    bool inherit_fds;
    /** Leave these zero. */
    bool reserved[2];
    /** Descriptors that the child gets besides 0 to 2, and how many. */
    const eddy_child_fd *fds;
    size_t fd_count;
    /** What the child sees as its argv[0], such as "-sh". The default is the program as named. */
    const char *argv0;
    /** The default is the parent's. With this, starting takes a fork(), so longer in a big parent.
     */
    const eddy_identity *identity;
    /** Runs the child in a new session, with a new controlling terminal. */
    eddy_pty pty;
    /**
     * A signal that the child gets when this process ends, in whatever way. Only Linux and FreeBSD
     * have it, and not for a set-uid program; elsewhere eddy_spawn() fails with ENOTSUP. On Linux
     * an exec by this process sends it too.
     */
    int parent_death_signal;
    /** Leave this zero. */
    int reserved_int;
} eddy_spawn_options;

/**
 * Hears, exactly once, that the child has ended. `status` is its exit code, or 128 plus `signo` if
 * a signal ended it; `signo` is otherwise 0. `status` is -ECHILD if it can't be known: the program
 * ignores SIGCHLD or reaped the child itself, or this is a forked copy of the loop. It is
 * -ECANCELED if the loop is being freed while the child runs; it can still be signalled from here.
 *
 * The child's streams are independent of this. Output may come after it, until their `close`.
 */
typedef void (*eddy_exit_fn)(eddy_process *process, int status, int signo, void *arg);

/**
 * Runs the program `argv[0]` with the arguments `argv`, which end with a NULL. No shell is
 * involved. `options` and `on_exit` may be NULL, and nothing is kept but the handler tables.
 *
 * A name without a slash is searched for in the child's PATH, or the parent's if it has none.
 * Relative paths count from the child's folder. By default the child starts with no signal blocked
 * or ignored, and with descriptors 0 to 2 only. Those are blocking, except for the few kinds that
 * can't be made so without disturbing others; docs/processes.md lists them.
 *
 * Fails with ENOENT for a missing program or folder, EINVAL, EBADF, ECANCELED while the loop is
 * being freed, or the system's error, such as EACCES or EPERM. No callback follows a failure, and
 * no child is left. If memory or threads run out just after it started, it has been killed.
 */
EDDY_API eddy_process *eddy_spawn(eddy_loop *loop, const char *const argv[],
                                  const eddy_spawn_options *options, eddy_exit_fn on_exit,
                                  void *arg);

/**
 * Watches a child that the program has forked itself, which may have ended already. From now on the
 * loop reaps it, so watch it only once. Fails with ECHILD if `pid` isn't a child that has yet to be
 * reaped, ECANCELED, ENOMEM or EMFILE; the child is then untouched.
 */
EDDY_API eddy_process *eddy_process_watch(eddy_loop *loop, pid_t pid, eddy_exit_fn on_exit,
                                          void *arg);

/**
 * Sends `signo` to the child, or to its whole group if it was started with `new_group`,
 * `new_session` or `pty`. A group can be signalled after the child has ended too: in the exit
 * callback, and for as long as the process is retained.
 *
 * It never reaches the next owner of the id. Fails with -EINVAL, -EPERM, or -ESRCH if it is known
 * that nobody is left.
 */
EDDY_API int eddy_process_kill(eddy_process *process, int signo);

/**
 * Keeps `process` valid after its exit callback, until the matching eddy_process_release() or the
 * end of eddy_loop_free(). A group's leader stays a zombie meanwhile, so that nobody else can get
 * the group's id. This doesn't keep the loop alive. Returns `process`.
 */
EDDY_API eddy_process *eddy_process_retain(eddy_process *process);

/** Undoes one eddy_process_retain(). It sends no signal, and NULL is harmless. */
EDDY_API void eddy_process_release(eddy_process *process);

/** Says whether the child keeps the loop alive, as it does at first. Its streams count apart. */
EDDY_API void eddy_process_reference(eddy_process *process, bool referenced);

/**
 * Returns the child's process id. For NULL it is the lowest pid_t, which names no process or group.
 */
EDDY_API pid_t eddy_process_id(const eddy_process *process);

/** Returns the child's loop, or NULL for NULL. */
EDDY_API eddy_loop *eddy_process_loop(const eddy_process *process);

EDDY_END_DECLS

#endif
