#include "ui/model/pacing.h"

#define REST_FACTOR 4
#define NOTICEABLE_SECONDS 2 /* from one refresh to the next */

void pacing_begin(struct pacing *pacing, double now)
{
    *pacing = (struct pacing){now, pacing->shown_at, .is_reading = true};
}

void pacing_show(struct pacing *pacing)
{
    pacing->shown_at = pacing->taken_at;
}

static double due_after(const struct pacing *pacing, double end)
{
    return end + REST_FACTOR * (end - pacing->taken_at);
}

void pacing_end(struct pacing *pacing, double now)
{
    if (pacing->is_reading)
        pacing->due_at = due_after(pacing, now);
    pacing->is_reading = false;
}

bool pacing_is_due(const struct pacing *pacing, double now)
{
    return !pacing->is_reading && now >= pacing->due_at;
}

double pacing_lag(const struct pacing *pacing, double now)
{
    double due_at = pacing->is_reading ? due_after(pacing, now) : pacing->due_at;
    bool is_slow = due_at - pacing->taken_at >= NOTICEABLE_SECONDS && !pacing_is_due(pacing, now);
    return is_slow && pacing->shown_at > 0 ? now - pacing->shown_at : 0;
}
