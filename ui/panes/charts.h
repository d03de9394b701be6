/* A breakdown as small charts: loads by source on the left, latency and events on the right. */
#pragma once

#include "store/cache/chart_counts.h"
#include "ui/term/terminal.h"

/* `beside` columns at the right are left for something else. If the latencies then have no room, they go. */
void charts_draw(const struct terminal *terminal, const struct chart_counts *counts, int y, int height,
                 int beside);
