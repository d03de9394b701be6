/* The records that say which code and data were mapped where, as the catalog's maps and objects. */
#pragma once

#include "decode/base/string_pool.h"
#include "decode/capture/anonymous.h"
#include "decode/capture/builds.h"
#include "decode/perf/records.h"
#include "decode/symbols/search.h"

struct capture;

struct mappings {
    struct hash_index object_keys; /* struct object_key, numbered as the catalog's objects less one */
    struct string_pool paths;
    struct builds builds;
    struct anonymous anonymous;
    struct jit_dumps dumps;
    uint64_t kernel; /* its object, once it has a map */
    char *anchor;    /* as in struct symbol_search */
    uint64_t anchor_address;
    char *boot_id; /* of this host, if a capture that names none seems to be from its present boot */
};

void mappings_init(struct mappings *mappings);
/* Leaves what mappings_search needs. No more maps can be taken. */
void mappings_free_indexes(struct mappings *mappings);
void mappings_free(struct mappings *mappings);
/* MMAP and MMAP2. */
void mappings_take(struct capture *capture, struct perf_record *record);
void mappings_take_ksymbol(struct capture *capture, struct perf_record *record);
/* An object of generated code. `owner` is any number that tells it from others with the same path. */
uint64_t mappings_jit_object(struct capture *capture, const char *path, uint64_t owner);
/* One version of that object's code, as decode/jit/jitdump.h numbers them. It is the new object's `base`. */
uint64_t mappings_jit_version(struct capture *capture, const char *path, uint64_t object, uint32_t version);
/* Completes the objects with what the capture's features say. Call after each scan, before history_settle. */
void mappings_settle(struct capture *capture);
/* Decides what the code in memory without a file is. Call after history_settle. */
void mappings_settle_anonymous(struct capture *capture);
/* Where to look for the capture's code and names. It borrows from the capture. */
struct symbol_search mappings_search(const struct capture *capture);
