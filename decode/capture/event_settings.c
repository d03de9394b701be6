#include "decode/capture/event_settings.h"

#include "decode/base/text.h"
#include "decode/perf/events.h"

/* Trace may have a name that is not its attr's, but then its PMU has only one. */
static const struct perf_event_attr *find_attr(const struct perf_file *file, const struct origin *origin)
{
    const struct perf_event_attr *of_pmu = NULL;
    for (size_t i = 0; i < file->attrs.count; i++) {
        const struct perf_event_attr *attr = &file->attrs.at[i];
        if (i < file->labels.texts.count && text_same(string_pool_text(&file->labels, i), origin->event))
            return attr;
        if (origin->precise == ABSENT && origin->pmu && text_same(perf_event_pmu(file, attr), origin->pmu))
            of_pmu = attr;
    }
    return of_pmu;
}

void event_settings_describe(const struct capture *capture, struct origin *origin)
{
    const struct perf_event_attr *attr = find_attr(&capture->file, origin);
    origin->every = capture->options.every;
    if (!attr)
        return;
    origin->levels = (attr->exclude_user ? 0 : RECORDS_USER) | (attr->exclude_kernel ? 0 : RECORDS_KERNEL);
    origin->config = attr->config;
    origin->config1 = attr->config1;
    origin->config2 = attr->config2;
}
