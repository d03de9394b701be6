/* Tells by its name what kind of code an instruction is in, which limits what its addresses can show. */
#pragma once

#include "decode/model/catalog.h"

enum code_role {
    ROLE_ORDINARY,
    ROLE_BYTES,     /* memcpy and the like, which take data of any type */
    ROLE_ALLOCATOR, /* it touches memory that is free */
    ROLE_UNKNOWN,   /* it has no symbol, and may be either */
};

enum code_role code_role_of_name(const char *symbol);
/* An enum code_role for each symbol, for the caller to free. Names are quick to read only in their order. */
uint8_t *code_roles_of_symbols(const struct catalog *catalog);
enum code_role code_role_of(const struct catalog *catalog, const uint8_t *of_symbols,
                            const struct location *location);
