/* The dialogs that change what is shown. Each function opens one. */
#pragma once

#include "ui/commands/explorer_state.h"

void pick_view(struct explorer *explorer);
void pick_view_of_row(struct explorer *explorer);
void pick_event(struct explorer *explorer);
/* Opens none: it goes through the events one by one, and then shows them all. */
void pick_next_event(struct explorer *explorer);
void pick_grouping(struct explorer *explorer);
void pick_columns(struct explorer *explorer);
void pick_sort(struct explorer *explorer);
void pick_filter(struct explorer *explorer);
void pick_search(struct explorer *explorer);
void pick_pid(struct explorer *explorer);

/* Fills the list of processes once it has been read. */
void pickers_collect(struct explorer *explorer);
