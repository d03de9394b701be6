/* What a PMU publishes in sysfs, and the reading of options from the positions published there. */
#include <linux/device.h>

#include "spe.h"

struct field {
    unsigned int word, low, high;
};

struct model {
    unsigned int min_interval;
    struct field fields[OPTION_COUNT];
};

/* Even-numbered PMUs are laid out like real ones. Odd-numbered ones swap two filters and move a third, so
 * that a recorder with fixed positions gets visibly wrong records from them. */
static const struct model models[] = {
    {
        .min_interval = 1024,
        .fields[OPTION_TS_ENABLE] = {0, 0, 0},
        .fields[OPTION_PA_ENABLE] = {0, 1, 1},
        .fields[OPTION_PCT_ENABLE] = {0, 2, 2},
        .fields[OPTION_JITTER] = {0, 16, 16},
        .fields[OPTION_BRANCH_FILTER] = {0, 32, 32},
        .fields[OPTION_LOAD_FILTER] = {0, 33, 33},
        .fields[OPTION_STORE_FILTER] = {0, 34, 34},
        .fields[OPTION_EVENT_FILTER] = {1, 0, 63},
        .fields[OPTION_MIN_LATENCY] = {2, 0, 11},
    },
    {
        .min_interval = 512,
        .fields[OPTION_TS_ENABLE] = {0, 0, 0},
        .fields[OPTION_PA_ENABLE] = {0, 1, 1},
        .fields[OPTION_PCT_ENABLE] = {0, 2, 2},
        .fields[OPTION_JITTER] = {0, 16, 16},
        .fields[OPTION_BRANCH_FILTER] = {0, 32, 32},
        .fields[OPTION_LOAD_FILTER] = {0, 34, 34},
        .fields[OPTION_STORE_FILTER] = {0, 33, 33},
        .fields[OPTION_EVENT_FILTER] = {1, 0, 63},
        .fields[OPTION_MIN_LATENCY] = {2, 16, 27},
    },
};

static const struct model *model_of(struct pmu *pmu)
{
    return &models[spe_pmu_of(pmu)->index % ARRAY_SIZE(models)];
}

u64 option_value(struct perf_event *event, enum option option)
{
    const u64 words[] = {event->attr.config, event->attr.config1, event->attr.config2};
    const struct field *field = &model_of(event->pmu)->fields[option];

    return (words[field->word] & GENMASK_ULL(field->high, field->low)) >> field->low;
}

/* A file, with a number for its show function. */
struct file_entry {
    struct device_attribute attribute;
    unsigned int number;
};

#define ENTRY(file_name, function, value)                                                                    \
    (&(struct file_entry){{.attr = {.name = (file_name), .mode = 0444}, .show = (function)}, (value)}        \
          .attribute.attr)

static unsigned int number_of(struct device_attribute *attribute)
{
    return container_of(attribute, struct file_entry, attribute)->number;
}

static ssize_t show_cpus(struct device *device, struct device_attribute *attribute, char *text)
{
    return sysfs_emit(text, "%*pbl\n", cpumask_pr_args(&spe_pmu_of(dev_get_drvdata(device))->cpus));
}

static ssize_t show_number(struct device *device, struct device_attribute *attribute, char *text)
{
    return sysfs_emit(text, "%u\n", number_of(attribute));
}

static ssize_t show_min_interval(struct device *device, struct device_attribute *attribute, char *text)
{
    return sysfs_emit(text, "%u\n", model_of(dev_get_drvdata(device))->min_interval);
}

static ssize_t show_position(struct device *device, struct device_attribute *attribute, char *text)
{
    static const char *const words[] = {"config", "config1", "config2"};
    const struct field *field = &model_of(dev_get_drvdata(device))->fields[number_of(attribute)];

    if (field->low == field->high)
        return sysfs_emit(text, "%s:%u\n", words[field->word], field->low);
    return sysfs_emit(text, "%s:%u-%u\n", words[field->word], field->low, field->high);
}

static struct attribute *top_files[] = {ENTRY("cpumask", show_cpus, 0), NULL};

static struct attribute *caps_files[] = {
    ENTRY("min_interval", show_min_interval, 0),
    ENTRY("count_size", show_number, 12),
    ENTRY("arch_inst", show_number, 1),
    ENTRY("ernd", show_number, 0),
    NULL,
};

static struct attribute *format_files[] = {
    ENTRY("ts_enable", show_position, OPTION_TS_ENABLE),
    ENTRY("pa_enable", show_position, OPTION_PA_ENABLE),
    ENTRY("pct_enable", show_position, OPTION_PCT_ENABLE),
    ENTRY("jitter", show_position, OPTION_JITTER),
    ENTRY("branch_filter", show_position, OPTION_BRANCH_FILTER),
    ENTRY("load_filter", show_position, OPTION_LOAD_FILTER),
    ENTRY("store_filter", show_position, OPTION_STORE_FILTER),
    ENTRY("event_filter", show_position, OPTION_EVENT_FILTER),
    ENTRY("min_latency", show_position, OPTION_MIN_LATENCY),
    NULL,
};

static const struct attribute_group top = {.attrs = top_files};
static const struct attribute_group caps = {.name = "caps", .attrs = caps_files};
static const struct attribute_group format = {.name = "format", .attrs = format_files};

const struct attribute_group *sysfs_groups[] = {&top, &caps, &format, NULL};
