/* Two callers of one function, taking turns. Nearly every line that `cold` has it read is a miss, and none
 * that `warm` does. The arguments are the calls that `cold` makes in a turn, on average, and in all. */
#include <stdint.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wattributes" /* it is built with gcc, and linted with clang */
#define APART __attribute__((noipa))

enum {
    LINE_WORDS = 8,
    LARGE_LINES = 1 << 20,
    WARM_CALLS_FOR_EACH_COLD = 8,
};

static volatile uint64_t large[LARGE_LINES * LINE_WORDS], small[LINE_WORDS], sink;
static uint64_t state = 1;

static uint64_t draw(uint64_t limit)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

APART static uint64_t add_up(const volatile uint64_t *line)
{
    uint64_t sum = 0;
    for (int i = 0; i < LINE_WORDS; i++)
        sum += line[i];
    return sum;
}

APART static void cold(uint64_t calls)
{
    while (calls--)
        sink += add_up(large + LINE_WORDS * draw(LARGE_LINES));
}

APART static void warm(uint64_t calls)
{
    while (calls--)
        sink += add_up(small);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return EXIT_FAILURE;
    uint64_t turn = strtoull(arguments[1], NULL, 10), all = strtoull(arguments[2], NULL, 10);
    for (uint64_t done = 0, calls; done < all; done += calls) {
        calls = 1 + draw(2 * turn - 1);
        cold(calls);
        warm(1 + draw(2 * turn * WARM_CALLS_FOR_EACH_COLD - 1));
    }
    return 0;
}
