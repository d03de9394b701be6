/* The options that say what to record. They are spelled as perf spells them. */
#include "cli/handlers.h"

#include "decode/base/text.h"

#include <ctype.h>
#include <unistd.h>

HANDLER(take_event)
{
    bool first = !options->request.event;
    options->request.event = value;
    return first || FAIL(error, "only one event can be recorded at a time");
}

HANDLER(take_period)
{
    return options_number(value, 1, INT64_MAX, &options->request.period, error);
}

HANDLER(take_frequency)
{
    return options_number(value, 1, 1000000, &options->request.frequency, error);
}

static bool take_ids(struct id_list *list, const char *value, struct error *error)
{
    return (id_list_parse(list, value) && list->ids.count) ||
           FAIL(error, "'%s' is not a list of numbers, such as 0-3,8", value);
}

HANDLER(take_cpus)
{
    return take_ids(&options->request.cpus, value, error);
}

HANDLER(take_pids)
{
    return take_ids(&options->request.pids, value, error);
}

HANDLER(take_tids)
{
    return take_ids(&options->request.tids, value, error);
}

/* A number of pages, or of bytes with B, K, M or G. Nothing leaves *bytes alone. */
static bool read_size(const char *text, size_t length, uint64_t *bytes)
{
    const char *units = "BKMG", *unit = length ? strchr(units, text[length - 1] & ~0x20) : NULL;
    char *digits = alloc_substring(text, length - (unit && *unit));
    uint64_t number,
        scale = unit && *unit ? UINT64_C(1) << 10 * (unit - units) : (uint64_t)sysconf(_SC_PAGESIZE);
    bool ok = text_to_number(digits, &number) && number && number <= (UINT64_C(1) << 31) / scale;
    free(digits);
    if (ok)
        *bytes = number * scale;
    return ok || !length;
}

HANDLER(take_ring_sizes)
{
    size_t first = strcspn(value, ",");
    const char *second = value + first + (value[first] == ',');
    return (read_size(value, first, &options->request.data_bytes) &&
            read_size(second, strlen(second), &options->request.aux_bytes)) ||
           FAIL(error, "'%s' is not RECORDS,TRACE in pages or with K, M or G, up to 2G; such as 128 or ,16M",
                value);
}

static bool read_time(const char *value, uint64_t *nanoseconds, struct error *error)
{
    char *unit;
    double number = strtod(value, &unit);
    double scale = !*unit || !strcmp(unit, "s") ? 1e9
                   : !strcmp(unit, "us")        ? 1e3
                   : !strcmp(unit, "ms")        ? 1e6
                   : !strcmp(unit, "m")         ? 6e10
                   : !strcmp(unit, "h")         ? 3.6e12
                                                : 0;
    bool ok = number * scale >= 1 && number * scale < 1e18;
    *nanoseconds = ok ? (uint64_t)(number * scale) : 0;
    return ok || FAIL(error, "'%s' is not a length of time, such as 10, 2.5s, 500ms or 3m", value);
}

HANDLER(take_duration)
{
    return read_time(value, &options->request.duration_ns, error);
}

HANDLER(take_trigger_delay)
{
    return strcmp(value, "0") == 0 || read_time(value, &options->request.trigger.delay_ns, error);
}

HANDLER(take_trigger_interval)
{
    return read_time(value, &options->request.trigger.interval_ns, error);
}

HANDLER(take_max_snapshots)
{
    return options_number(value, 1, UINT32_MAX, &options->request.trigger.max_snapshots, error);
}

HANDLER(take_max_size)
{
    char *unit;
    double number = strtod(value, &unit);
    const char *units = "BKMGT", *found = *unit ? strchr(units, toupper((uint8_t)*unit)) : units;
    if (found && *unit && unit[1] &&
        (found == units || (strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)))
        found = NULL;
    double bytes = found ? number * (double)(UINT64_C(1) << 10 * (found - units)) : 0;
    bool ok = bytes >= 1 && bytes < 1e18;
    options->request.trigger.max_bytes = ok ? (uint64_t)bytes : 0;
    return ok || FAIL(error, "'%s' is not a size, such as 500M or 2G", value);
}

static bool check_trigger(const struct request *request, struct error *error)
{
    const struct trigger_request *trigger = &request->trigger;
    if (!trigger->symbol)
        return !(trigger->dso || trigger->delay_ns || trigger->interval_ns || trigger->max_snapshots ||
                 trigger->max_bytes || trigger->rotates) ||
               FAIL(error, "--trigger-..., --max-... and --rotate need --trigger SYMBOL");
    if (!*trigger->symbol)
        return FAIL(error, "--trigger needs the name of a function");
    if (!request->flight)
        return FAIL(error, "--trigger takes snapshots of a flight recorder, so it needs -S");
    return request->command || request->pids.ids.count || request->tids.ids.count ||
           FAIL(error, "--trigger sets a breakpoint in a process, so it needs -- COMMAND, -p or -t; "
                       "-a -- COMMAND records all CPUs when the command calls the function");
}

HANDLER(take_call_graph)
{
    uint64_t bytes = 0;
    bool dwarf = value && (strcmp(value, "dwarf") == 0 || text_starts_with(value, "dwarf,"));
    if (value && !dwarf && strcmp(value, "fp") != 0)
        return FAIL(error, "'%s' is not fp, dwarf or dwarf,BYTES", value);
    if (dwarf && value[5] && !options_number(value + 6, 8, 65528, &bytes, error))
        return false;
    if (value || !options->request.call_graph)
        options->request.call_graph = dwarf ? CALL_GRAPH_DWARF : CALL_GRAPH_FRAME_POINTERS;
    options->request.stack_bytes = dwarf ? (uint32_t)bytes / 8 * 8 : options->request.stack_bytes;
    return true;
}

bool options_check_target(const struct request *request, struct error *error)
{
    bool tasks = request->pids.ids.count || request->tids.ids.count;
    if (request->allocations && (tasks || !request->command))
        return FAIL(error, "--allocations preloads a library into a command, so it needs -- COMMAND and "
                           "cannot attach to running processes with -p, -t, or -a alone");
    if (request->allocations && request->flight)
        return FAIL(error, "--allocations does not go with -S: a block may be far older than what the rings "
                           "hold, so its log cannot be overwritten");
    if (!check_trigger(request, error))
        return false;
    if (!tasks && !request->command && !request_is_cpu_wide(request))
        return FAIL(error, "say what to record: -- COMMAND, -p PID, -t TID, -C CPUS, -G CGROUP or -a");
    if ((request->all_cpus && tasks) || (request->pids.ids.count && request->tids.ids.count))
        return FAIL(error, "give only one of -a, -p and -t");
    if (request->cgroup && (tasks || request->per_thread))
        return FAIL(error,
                    "-G records a control group on the CPUs, so it does not go with -p, -t or --per-thread");
    if (request->per_thread && (request->all_cpus || request->cpus.ids.count))
        return FAIL(error, "--per-thread follows threads, so it does not go with -a or -C");
    /* With SPE and -g, the frequency is that of the stacks. */
    return !(request->period && request->frequency) || request->call_graph ||
           FAIL(error, "give -c or -F, not both");
}
