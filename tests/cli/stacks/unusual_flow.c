/* Leaves and enters functions in the ways that are no call or return: a tail call, PLT stubs, longjmp out of
 * several frames, and a signal. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wattributes" /* it is built with gcc, and linted with clang */
#define APART __attribute__((noipa))

static volatile unsigned long sink;
static jmp_buf escape;

APART static void probe(void)
{
    sink++;
}

APART static void tail_callee(void)
{
    probe();
    sink++;
}

APART static void tail_caller(void)
{
    sink++;
    tail_callee();
}

APART static void thrower(void)
{
    longjmp(escape, 1);
}

APART static void abandoned(void)
{
    thrower();
    sink++;
}

APART static void catcher(void)
{
    if (!setjmp(escape))
        abandoned();
    probe();
    sink++;
}

APART static void handler(int number)
{
    probe();
    sink += (unsigned)number;
}

APART static void signalled(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    probe();
    sink++;
}

APART static void through_stub(const char *text)
{
    sink += strlen(text);
    probe();
    sink++;
}

int main(int count, char **arguments)
{
    tail_caller();
    catcher();
    signalled();
    through_stub(arguments[count - 1]);
    probe();
    return 0;
}
