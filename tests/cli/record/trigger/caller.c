/* Calls a trigger function in the ways that its arguments list, and prints the thread of each call.
 * Built with -DLIBRARY, it is the library, whose constructor makes one call. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile unsigned sink;

#ifdef LIBRARY
KEPT void in_library(void)
{
    dprintf(1, "%d\n", gettid());
}

__attribute__((constructor)) static void start(void)
{
    in_library();
}
#else
KEPT void mark(int quietly)
{
    if (!quietly)
        dprintf(1, "%d\n", gettid());
    sink++;
}

static inline __attribute__((always_inline)) void only_inlined(void)
{
    sink += 2;
}

static inline __attribute__((always_inline)) void partly_inlined(void)
{
    sink += 3;
}

void (*volatile pointer)(void) = partly_inlined;

static inline __attribute__((always_inline)) void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 40; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

KEPT void before(void)
{
    spin();
    sink += 4;
}

KEPT void after(void)
{
    spin();
    sink += 5;
}

static void *call(void *unused)
{
    before();
    mark(0);
    return unused;
}

static void act(char **words)
{
    pthread_t thread;
    const char *word = *words;
    if (!strcmp(word, "now"))
        mark(0);
    if (!strcmp(word, "call"))
        call(NULL);
    if (!strcmp(word, "after"))
        after();
    if (!strcmp(word, "thread") && !pthread_create(&thread, NULL, call, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(word, "fork") && (fork() ? wait(NULL) < 0 : !call(NULL)))
        _exit(0);
    if (!strcmp(word, "exec"))
        execv("/proc/self/exe", words);
    if (!strcmp(word, "read"))
        sink += (unsigned)getchar();
    if (!strcmp(word, "ready"))
        dprintf(1, "ready\n");
#ifndef STATIC
    if (strstr(word, ".so"))
        dlopen(word, RTLD_NOW);
#endif
    for (long i = atol(word); i > 0; i--)
        mark(1);
}

int main(int argc, char **argv)
{
    only_inlined();
    partly_inlined();
    for (int i = 1; i < argc; i++)
        act(argv + i);
    return 0;
}
#endif
