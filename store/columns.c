#include "store/columns.h"

/* clang-format off */
const struct column_definition columns[COLUMN_COUNT] = {
    [COLUMN_TIME] = {.heading = {.name = "time_ns", "TIME", CELL_TIME, "when, on perf's clock"}, FIELD_TIME},
    [COLUMN_CPU] = {.heading = {.name = "cpu", "CPU", CELL_NUMBER, "the CPU that it ran on"}, FIELD_ORIGIN, true},
    [COLUMN_PID] = {.heading = {.name = "pid", "PID", CELL_NUMBER, "process"}, FIELD_TASK, true},
    [COLUMN_TID] = {.heading = {.name = "tid", "TID", CELL_NUMBER, "thread"}, FIELD_TASK, true},
    [COLUMN_TRACE_ID] = {.heading = {.name = "trace_id", "TRACE ID", CELL_NUMBER,
        "the trace source, in formats that number them"}, FIELD_ORIGIN, true},
    [COLUMN_COMM] = {.heading = {.name = "comm", "COMMAND", CELL_TEXT, "the thread's name at the time"},
        FIELD_TASK, true, true},
    [COLUMN_EVENT] = {.heading = {.name = "event", "EVENT", CELL_TEXT, "the event that was recorded"},
        FIELD_ORIGIN, true},
    [COLUMN_PC] = {.heading = {.name = "pc", "PC", CELL_ADDRESS, "address of the instruction"}, FIELD_LOCATION},
    [COLUMN_EL] = {.heading = {.name = "el", "EL", CELL_NUMBER, "exception level: 0 user, 1 or 2 kernel"},
        FIELD_KIND, true},
    [COLUMN_SYMBOL] = {.heading = {.name = "symbol", "SYMBOL", CELL_TEXT, "function"}, FIELD_LOCATION, true, true},
    [COLUMN_DSO] = {.heading = {.name = "dso", "OBJECT", CELL_TEXT, "file name of the program or library"},
        FIELD_LOCATION, true, true},
    [COLUMN_OP] = {.heading = {"op", "OP", CELL_TEXT, "load, store, branch or other", op_names, OP_UNKNOWN},
        FIELD_KIND, true},
    [COLUMN_EVENTS] = {.heading = {"events", "EVENTS", CELL_FLAGS, "what happened to the operation", event_names, 64},
        FIELD_KIND, true},
    [COLUMN_TOTAL_LAT] = {.heading = {.name = "total_lat", "CYCLES", CELL_COUNT, "cycles from dispatch to completion"},
        FIELD_TOTAL_LAT},
    [COLUMN_ISSUE_LAT] = {.heading = {.name = "issue_lat", "ISSUE", CELL_COUNT, "cycles of those spent waiting to issue"},
        FIELD_ISSUE_LAT},
    [COLUMN_XLAT_LAT] = {.heading = {.name = "xlat_lat", "XLAT", CELL_COUNT, "cycles spent translating the address"},
        FIELD_XLAT_LAT},
    [COLUMN_VADDR] = {.heading = {.name = "vaddr", "DATA ADDRESS", CELL_ADDRESS,
        "virtual address of the data, without its tag"}, FIELD_VADDR},
    [COLUMN_PADDR] = {.heading = {.name = "paddr", "PHYSICAL", CELL_ADDRESS, "physical address of the data"},
        FIELD_PADDR},
    [COLUMN_TARGET] = {.heading = {.name = "target", "TARGET", CELL_ADDRESS, "where a branch went"}, FIELD_TARGET},
    [COLUMN_SOURCE] = {.heading = {"source", "SOURCE", CELL_TEXT, "where the data came from", source_names,
        SOURCE_COUNT}, FIELD_KIND, true},
    [COLUMN_INFERRED] = {.heading = {.name = "inferred", "INFERRED", CELL_NUMBER,
        "1 if the source is inferred from event bits"}, FIELD_KIND, true},
    [COLUMN_SOURCE_RAW] = {.heading = {.name = "source_raw", "RAW", CELL_NUMBER, "value of the data-source packet"},
        FIELD_KIND, true},
    [COLUMN_WEIGHT] = {.heading = {.name = "weight", "WEIGHT", CELL_COUNT, "1 for SPE, else the period"},
        FIELD_WEIGHT},
    [COLUMN_SNAPSHOT] = {.heading = {.name = "snapshot", "SNAPSHOT", CELL_NUMBER, "the first snapshot that held it"},
        FIELD_SNAPSHOT, true},
    [COLUMN_OP_FLAGS] = {.heading = {"op_flags", "OP FLAGS", CELL_FLAGS, "atomic, sve, conditional and the like",
        op_flag_names, 64}, FIELD_KIND, true},
    [COLUMN_VECTOR_BITS] = {.heading = {.name = "vector_bits", "VECTOR", CELL_NUMBER, "SVE vector length"},
        FIELD_KIND, true},
    [COLUMN_PATH] = {.heading = {.name = "path", "PATH", CELL_TEXT, "full path of the program or library"},
        FIELD_LOCATION, true, true},
    [COLUMN_SYMBOL_START] = {.heading = {.name = "symbol_start", "START", CELL_ADDRESS,
        "the function's address in its file"}, FIELD_LOCATION, true},
    [COLUMN_PMU] = {.heading = {.name = "pmu", "PMU", CELL_TEXT, "the unit that recorded it"}, FIELD_ORIGIN, true},
    [COLUMN_MODEL] = {.heading = {.name = "model", "MODEL", CELL_TEXT, "the CPU's model"}, FIELD_ORIGIN, true},
    [COLUMN_TICKS] = {.heading = {.name = "ticks", "TICKS", CELL_NUMBER, "a timestamp that cannot be made a time"},
        FIELD_TICKS},
    [COLUMN_STACK] = {.heading = {.name = "stack", "STACK", CELL_TEXT, "the call path, outermost first"},
        FIELD_STACK, true},
    [COLUMN_CGROUP] = {.heading = {.name = "cgroup", "CGROUP", CELL_TEXT, "the thread's control group at the time"},
        FIELD_TASK, true},
};
/* clang-format on */

enum column column_find(const char *name)
{
    enum column column = 0;
    while (column < COLUMN_COUNT && strcmp(columns[column].heading.name, name) != 0)
        column++;
    return column;
}

bool column_require(const char *name, enum column *column, struct error *error)
{
    *column = column_find(name);
    if (*column < COLUMN_COUNT)
        return true;
    struct buffer names = {0};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_join(&names, ", ", columns[i].heading.name);
    error_format(error, "no column is called '%s'; there are: %s", name, buffer_string(&names));
    buffer_free(&names);
    return false;
}

uint32_t column_fields(enum column column)
{
    return 1U << columns[column].field | (column == COLUMN_PC ? 1U << FIELD_MAP : 0);
}
