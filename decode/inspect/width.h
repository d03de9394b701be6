/* How many bytes an AArch64 instruction loads or stores. Samples give only where an access begins. */
#pragma once

#include <stdint.h>

/* 0 if it is no load or store, or if its word does not say, as with SVE. */
unsigned width_of_access(uint32_t word);
