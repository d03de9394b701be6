/* The colours of a flame graph's frames: by data source, or where samples have none, by the kind of code. */
#pragma once

#include "ui/model/flame_graph.h"
#include "ui/term/span.h"

enum style flame_colour(const struct flame_graph *graph, size_t frame);
/* The letter that stands for a colour in a theme that has none; otherwise "". */
const char *flame_colour_letter(const struct flame_graph *graph, const struct terminal *terminal,
                                enum style colour);
/* With data sources it gives the frame's share of loads from each. */
void flame_colours_draw_legend(const struct flame_graph *graph, size_t frame, struct span *span);
