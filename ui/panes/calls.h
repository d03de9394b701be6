/* The selected function's chief callers and callees, as two short lists in the detail pane. */
#pragma once

#include "store/paths/path_weights.h"
#include "store/table/page.h"
#include "ui/term/terminal.h"

enum {
    CALLER_LEVELS = 5
};

struct calls_lists {
    struct page callers[CALLER_LEVELS]; /* after a level that has just one function, that one's callers */
    struct page callees;
};

/* `filter` names the function, as for those views. Free the lists even if this fails. */
bool calls_lists_read(struct session *session, const struct filter *filter, struct path_weights *weights,
                      struct calls_lists *lists, struct progress *progress, struct error *error);
void calls_lists_free(struct calls_lists *lists);
/* From `x` to the edge of the screen; without room for both, the callers alone. */
void calls_lists_draw(const struct calls_lists *lists, const struct terminal *terminal, int x, int y,
                      int height);
