/* The program whose execution the instruction-trace tests encode. It branches in every way that a decoder
 * must follow: direct and indirect calls, callbacks from the C library, deep recursion, a jump table, a
 * longjmp, system calls, and one function that runs on into the next. */
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;
static jmp_buf escape;

void falls_through(void);
__asm__(".text\n"
        ".type falls_through, %function\n"
        "falls_through: nop\n nop\n nop\n"
        ".size falls_through, . - falls_through\n"
        ".type fallen_into, %function\n"
        "fallen_into: nop\n ret\n"
        ".size fallen_into, . - fallen_into\n");

APART static void every_third(unsigned n)
{
    if (n % 3 == 0)
        sink += n;
}

APART static void descend(unsigned depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    sink++;
}

APART static void dispatch(unsigned n)
{
    switch (n % 7) {
    case 0: sink += 3; break;
    case 1: sink ^= 5; break;
    case 2: sink *= 7; break;
    case 3: sink -= n; break;
    case 4: sink |= 64; break;
    case 5: sink >>= 1; break;
    default: falls_through(); break;
    }
}

APART static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

APART static void leave(void)
{
    longjmp(escape, 1);
}

APART static void work(void)
{
    static void (*volatile const steps[])(unsigned) = {every_third, dispatch};
    int numbers[40];
    for (unsigned n = 0; n < 600; n++)
        steps[n % 2](n / 2);
    for (int n = 0; n < 40; n++)
        numbers[n] = n * 17 % 40;
    qsort(numbers, 40, sizeof *numbers, compare);
    descend(100);
    for (int n = 0; n < 5; n++)
        sink += getppid() < 0;
}

int main(void)
{
    work();
    if (!setjmp(escape))
        leave();
    return 0;
}
