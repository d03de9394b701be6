#include "cli/commands.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>

int main(int argc, char **argv)
{
    /* Only the character set: numbers and messages are the same everywhere, for the sake of scripts. */
    setlocale(LC_CTYPE, "");
    /* A limit on file size then fails a write, as a full disk does, instead of killing us. */
    signal(SIGXFSZ, SIG_IGN);
    /* Left alone, glibc raises this threshold, and each thread's heap then keeps what its largest query took.
     */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    return commands_main(argc, argv);
}
