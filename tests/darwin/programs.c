/* Children and libraries, where macOS differs from Linux. */
#include "kernel.h"

#include "support/sandbox.h"
#include "support/test.h"

#include <eddy/process.h>

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

TEST_ONCE(programs, a_group_in_which_all_have_ended_takes_a_signal)
{
    deny_call(SYS_pidfd_open, ENOSYS);
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_spawn_options options = {.size = sizeof options, .new_group = true};
    eddy_process *process = eddy_spawn(loop, ARGV("true"), &options, NULL, NULL);
    CHECK(process);
    siginfo_t ended;
    CHECK_OK(waitid(P_PID, (id_t)eddy_process_id(process), &ended, WEXITED | WNOWAIT));
    CHECK_OK(eddy_process_kill(process, SIGTERM));
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(programs, homebrews_libraries_are_found)
{
    if (SANITIZE_ADDRESS || SANITIZE_THREAD)
        skip_test("a sanitizer has a dlopen() of its own");
    darwin.library_folder = "/elsewhere/";
    int error = eddy_backend_check("libev");
    if (error == -ENOSYS)
        skip_test("libev: %s", eddy_last_error());
    CHECK_EQ(error, -ENOENT);
    darwin.library_folder = "/opt/homebrew/lib/";
    CHECK_OK(eddy_backend_check("libev"));
}
