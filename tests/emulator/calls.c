#include "calls.h"

#include "caches.h"

#include <stdlib.h>

enum {
    MOST_CALLS = 1 << 22
};

static FILE *file;
static struct call {
    uint64_t before, returns_to;
} calls[MOST_CALLS];
static uint32_t call_count = 1, slots[2 * MOST_CALLS];
static struct thread_calls {
    uint64_t innermost, pc;
    enum link link; /* of the instruction at `pc`, which takes effect at the next */
} threads[MOST_THREADS];

void calls_start(FILE *out)
{
    file = out;
}

static uint64_t number_call(struct call call)
{
    size_t at =
        ((call.before << 40 ^ call.returns_to) * 0x9E3779B97F4A7C15U >> 40) % ((size_t)2 * MOST_CALLS);
    for (; slots[at]; at = (at + 1) % ((size_t)2 * MOST_CALLS))
        if (calls[slots[at]].before == call.before && calls[slots[at]].returns_to == call.returns_to)
            return slots[at];
    if (call_count == MOST_CALLS || fwrite(&call, sizeof call, 1, file) != 1)
        abort();
    calls[call_count] = call;
    return slots[at] = call_count++;
}

void calls_arrive(unsigned thread, uint64_t pc, enum link link)
{
    struct thread_calls *own = &threads[thread];
    if (own->link == LINK_CALL)
        own->innermost = number_call((struct call){own->innermost, own->pc + 4});
    for (uint64_t call = own->innermost; own->link == LINK_RETURN && call; call = calls[call].before) {
        if (calls[call].returns_to == pc) {
            own->innermost = calls[call].before;
            break;
        }
    }
    own->pc = pc;
    own->link = link;
}

uint64_t calls_innermost(unsigned thread)
{
    return threads[thread].innermost;
}
