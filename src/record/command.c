#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn static void become(const struct command_process *command, int go, int report, int log)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGXFSZ, SIG_DFL);
    if (command->own_group)
        setsid();
    if (log >= 0) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
    }
    if (read(go, &(char){0}, 1) == 1)
        execvp(command->words[0], command->words);
    _exit(write(report, &(int){errno}, sizeof(int)) < 0 ? 126 : 127);
}

static void terminate(struct command_process *command, bool is_child)
{
    pid_t target = command->own_group ? -command->pid : command->pid;
    kill(target, SIGTERM);
    for (int waits = 0; waits < 100 && kill(target, 0) == 0; waits++) {
        usleep(10000);
        if (is_child && command_has_ended(command) && !command->own_group)
            return;
    }
    kill(target, SIGKILL);
}

/* Outlives us, however we end, just long enough to stop the command. */
_Noreturn static void guard(struct command_process *command, int lifeline)
{
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    terminate(command, false);
    _exit(0);
}

bool command_prepare(struct command_process *command, char **words, int log, struct error *error)
{
    /* A command that has our terminal must stay in our process group to read from it. */
    *command = (struct command_process){.words = words, .own_group = log >= 0 || !isatty(STDIN_FILENO)};
    int go[2], report[2], lifeline[2];
    if (pipe2(go, O_CLOEXEC) != 0 || pipe2(report, O_CLOEXEC) != 0 || pipe2(lifeline, O_CLOEXEC) != 0)
        return FAIL_ERRNO(error, "cannot start %s", words[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(go[1]);
        close(lifeline[1]);
        become(command, go[0], report[1], log);
    }
    command->pid = MAX(pid, 0);
    pid_t guardian = pid > 0 ? fork() : -1;
    if (guardian == 0)
        guard(command, lifeline[0]);
    bool ok = guardian > 0 || FAIL_ERRNO(error, "cannot start %s", words[0]);
    command->guardian = MAX(guardian, 0);
    command->go = go[1];
    command->report = report[0];
    command->lifeline = lifeline[1];
    close(go[0]);
    close(report[1]);
    close(lifeline[0]);
    return ok;
}

bool command_release(struct command_process *command, struct error *error)
{
    int cause = 0;
    if (!command->pid || (write(command->go, "", 1) == 1 && read(command->report, &cause, sizeof cause) == 0))
        return true;
    errno = cause ? cause : errno;
    return FAIL_ERRNO(error, "cannot run %s", command->words[0]);
}

bool command_has_ended(struct command_process *command)
{
    if (command->pid && !command->ended)
        command->ended = waitpid(command->pid, &command->status, WNOHANG) != 0;
    return command->ended;
}

void command_stop(struct command_process *command)
{
    if (!command->pid)
        return;
    close(command->go); /* one that was never released now exits */
    if (!command_has_ended(command))
        terminate(command, true);
    if (!command->ended)
        waitpid(command->pid, NULL, 0);
    if (command->guardian) {
        kill(command->guardian, SIGKILL);
        waitpid(command->guardian, NULL, 0);
    }
    close(command->report);
    close(command->lifeline);
    command->pid = 0;
}
