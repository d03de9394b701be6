#include "cli/commands.h"

#include <locale.h>
#include <signal.h>

int main(int argc, char **argv)
{
    /* Only the character set: numbers and messages are the same everywhere, for the sake of scripts. */
    setlocale(LC_CTYPE, "");
    /* A limit on file size then fails a write, as a full disk does, instead of killing us. */
    signal(SIGXFSZ, SIG_IGN);
    return commands_main(argc, argv);
}
