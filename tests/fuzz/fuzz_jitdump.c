/* A jitdump: the index finds the loads that a plain search does, versions keep them apart, and names, code
 * and lines can be read. */
#include "harness.h"

#include "decode/jit/jitdump_lines.h"

static bool holds(const struct jit_load *load, uint64_t address)
{
    return address - load->address < load->size;
}

static void check_cover(const struct jitdump *dump, uint64_t address)
{
    struct jitdump_cover cover = jitdump_cover(dump, address);
    size_t found = 0, holding = 0, version = 0;
    for (const struct jit_load *load; (load = jitdump_cover_next(&cover)); found++)
        REQUIRE(holds(load, address));
    VEC_EACH (load, dump->loads) {
        bool held = holds(load, address);
        REQUIRE(held == holds(load, cover.start) && held == holds(load, cover.last));
        REQUIRE(!held || (load->version > version && (found == 1 || load->overlapped)));
        version = held ? load->version : version;
        holding += held;
    }
    REQUIRE(found == holding);
}

static void check_address(struct jitdump *dump, struct jitdump_lines *lines, uint32_t version,
                          uint64_t address)
{
    uint64_t last;
    size_t found = jitdump_find(dump, version, address);
    REQUIRE(found == SIZE_MAX ||
            (holds(&dump->loads.at[found], address) && *jitdump_function(dump, found)->name));
    const struct jit_load *load = jitdump_code_at(dump, version, address, &last);
    REQUIRE(!load || (holds(load, last) && jitdump_read(dump, load, last, &(uint8_t){0}, 1)));
    struct jit_line line = jitdump_lines_find(lines, dump, version, address);
    REQUIRE(!line.file || (load && line.line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jitdump_lines lines = {0};
    struct jitdump *dump = jitdump_open(harness_file(data, size).fd, 0, &(struct error){""});
    for (size_t i = 0; dump && i < MIN(dump->loads.count, 30); i++) {
        const struct jit_load *load = &dump->loads.at[i];
        const uint64_t edges[] = {load->address - 1, load->address, load->address + load->size - 1,
                                  load->address + load->size};
        for (size_t edge = 0; edge < LENGTH(edges); edge++) {
            check_cover(dump, edges[edge]);
            check_address(dump, &lines, JITDUMP_ANY_TIME, edges[edge]);
            check_address(dump, &lines, load->version, edges[edge]);
        }
    }
    jitdump_lines_free(&lines);
    jitdump_release(dump);
    return 0;
}
