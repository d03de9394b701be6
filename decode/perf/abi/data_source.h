/* What the data_src of an ordinary sample says, as from `perf mem`, Intel's PEBS or AMD's IBS. */
#pragma once

#include "decode/model/catalog.h"

/* All but the exception level. With no load or store in `data_src`, there is little more than KIND_UNKNOWN.
 */
struct kind data_source_describe(uint64_t data_src);
