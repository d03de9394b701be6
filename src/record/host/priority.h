#pragma once

#include <sys/resource.h>
#include <unistd.h>

/* For a thread that does little, but must do it soon even when every CPU is busy. It takes root, and a nice
 * value that the user has chosen stays. Linux keeps that value for each thread. */
static inline void priority_raise_thread(void)
{
    if (getpriority(PRIO_PROCESS, (id_t)gettid()) == 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), -20);
}
