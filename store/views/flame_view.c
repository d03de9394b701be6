/* The call paths that a flame graph is made of. The explorer draws the graph in place of these rows. */
#include "store/views/definition.h"

const struct view flame_view = {
    .name = "flame",
    .title = "Flame graph",
    .help = "a call path, drawn as a flame graph in the explorer",
    .key = 'G',
    GROUPED_ROWS,
    .keys = "stack,symbol",
    .columns = "stack,symbol,samples,weight,total_lat,percent,lat_percent",
    .screen = "percent,lat_percent,stack,symbol,samples",
    .sort = "percent",
    .shows_off_cpu = true,
};
