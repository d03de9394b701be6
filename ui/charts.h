/* A breakdown as small charts: loads by source on the left, latency and events on the right. */
#pragma once

#include "store/breakdown.h"
#include "ui/terminal.h"

void charts_draw(const struct terminal *terminal, const struct breakdown *breakdown, int y, int height);
