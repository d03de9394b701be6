/* replay PROGRAM ADDRESS LENGTH OFFSET TRACE COUNT: maps a program's code without running it, and has the
 * simulated PMU play its trace so many times. Each line of input asks for as many again. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int play(int device, const char *trace, size_t size, long count)
{
    for (; count; usleep(2000)) {
        if (write(device, trace, size) >= 0)
            count--;
        else if (errno != EAGAIN)
            return -1;
    }
    return puts("played") < 0 ? -1 : fflush(stdout);
}

int main(int argc, char **argv)
{
    static char trace[1 << 18];
    if (argc != 7)
        return 2;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the trace holds fixed addresses */
    void *address = (void *)strtoul(argv[2], NULL, 0);
    ssize_t size = read(open(argv[5], O_RDONLY), trace, sizeof trace);
    int device = open("/dev/replay", O_WRONLY);
    int failed =
        size <= 0 || device < 0 ||
        mmap(address, strtoul(argv[3], NULL, 0), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED_NOREPLACE,
             open(argv[1], O_RDONLY), strtol(argv[4], NULL, 0)) == MAP_FAILED ||
        play(device, trace, (size_t)size, strtol(argv[6], NULL, 10));
    for (char line[32]; !failed && fgets(line, sizeof line, stdin);)
        failed = play(device, trace, (size_t)size, strtol(line, NULL, 10));
    if (failed)
        perror("replay");
    return failed;
}
