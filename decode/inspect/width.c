#include "decode/inspect/width.h"

#include <stdbool.h>

unsigned width_of_access(uint32_t word)
{
    /* Of LD1 to LD4 and their stores, by opcode. */
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned size = word >> 30;
    bool vector = word >> 26 & 1;
    if ((word & 0x3A000000) == 0x38000000) /* one register; most atomics */
        return vector && (word >> 23 & 1) ? 16 : 1U << size;
    if ((word & 0x3A000000) == 0x28000000) /* a pair */
        return vector ? 8U << size : size == 2 ? 16 : 8;
    if ((word & 0x3FA00000) == 0x08200000) /* an exclusive pair, or CASP */
        return size & 1 ? 16 : 8;
    if ((word & 0x3F000000) == 0x08000000 || (word & 0x3F200C00) == 0x19000000) /* ordered, exclusive, CAS */
        return 1U << size;
    return (word & 0xBF000000) == 0x0C000000 ? registers[word >> 12 & 15] * (8U << (size & 1)) : 0;
}
