/* The numbers of a flame graph's frame, in words. */
#pragma once

#include "ui/model/flame_graph.h"
#include "ui/term/dialog.h"

/* The pane under the graph. */
void flame_detail_draw(const struct flame_graph *graph, size_t frame, const struct terminal *terminal, int y,
                       int height);
/* Shows the frame in full, with the whole names of its path. */
void flame_detail_open(const struct flame_graph *graph, size_t frame, struct dialog *dialog);
/* These two append what a frame's width is of, and some sums' share of all samples. */
void flame_detail_metric(const struct flame_graph *graph, struct buffer *out);
void flame_detail_share(const struct flame_graph *graph, const struct path_sums *sums, struct buffer *out);
