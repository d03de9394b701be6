#include "ui/job.h"

#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *run(void *argument)
{
    struct job *job = argument;
    job->ok = job->work(job->data, &job->progress, &job->error);
    job->finished = true;
    terminal_wake_up(job->terminal);
    return NULL;
}

void job_start(struct job *job, const struct terminal *terminal, job_work *work, void *data)
{
    *job = (struct job){.busy = true, .terminal = terminal, .work = work, .data = data, .started = now()};
    job->threaded = pthread_create(&job->thread, NULL, run, job) == 0;
    if (!job->threaded)
        run(job);
}

static void join(struct job *job)
{
    if (job->threaded)
        pthread_join(job->thread, NULL);
    job->busy = false;
}

bool job_collect(struct job *job)
{
    if (!job->busy || !job->finished)
        return false;
    join(job);
    return true;
}

void job_cancel(struct job *job)
{
    if (!job->busy)
        return;
    job->progress.cancelled = true;
    join(job);
}

double job_age(const struct job *job)
{
    return now() - job->started;
}
