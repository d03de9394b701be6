/* What the real drivers publish in sysfs, as fixed text. */
#include <linux/device.h>

#include "replay.h"

/* The PMU's own files are a device's, and those under cpuN are a plain object's. */
struct text_file {
    union {
        struct device_attribute of_device;
        struct kobj_attribute of_object;
    };
    const char *text;
};

static ssize_t show_for_device(struct device *device, struct device_attribute *attribute, char *text)
{
    return sysfs_emit(text, "%s\n", container_of(attribute, struct text_file, of_device)->text);
}

static ssize_t show_for_object(struct kobject *object, struct kobj_attribute *attribute, char *text)
{
    return sysfs_emit(text, "%s\n", container_of(attribute, struct text_file, of_object)->text);
}

#define FILE_OF(member, function, file_name, content)                                                        \
    (&(struct text_file){.member = {.attr = {.name = (file_name), .mode = 0444}, .show = (function)},        \
                         .text = (content)}                                                                  \
          .member.attr)
#define TEXT(file_name, content) FILE_OF(of_device, show_for_device, file_name, content)
#define REGISTER(file_name, content) FILE_OF(of_object, show_for_object, file_name, content)
#define FOLDER(folder_name, ...)                                                                             \
    (&(const struct attribute_group){.name = (folder_name),                                                  \
                                     .attrs = (struct attribute *[]){__VA_ARGS__, NULL}})

static const struct attribute_group *pt_groups[] = {
    FOLDER(NULL, TEXT("tsc_art_ratio", "2:1"), TEXT("max_nonturbo_ratio", "30")),
    FOLDER("caps", TEXT("mtc", "1"), TEXT("mtc_periods", "249"), TEXT("psb_cyc", "1"),
           TEXT("psb_periods", "7")),
    FOLDER("format", TEXT("pt", "config:0"), TEXT("cyc", "config:1"), TEXT("mtc", "config:9"),
           TEXT("tsc", "config:10"), TEXT("noretcomp", "config:11"), TEXT("branch", "config:13"),
           TEXT("mtc_period", "config:14-17"), TEXT("psb_period", "config:24-27")),
    NULL,
};

static const struct attribute_group *etm_groups[] = {
    FOLDER("format", TEXT("cycacc", "config:12"), TEXT("contextid", "config:14"),
           TEXT("contextid1", "config:14"), TEXT("contextid2", "config:15"), TEXT("timestamp", "config:28"),
           TEXT("retstack", "config:29"), TEXT("sinkid", "config2:0-31")),
    FOLDER("sinks", TEXT("sink0", "0x5a17c0de"), TEXT("unconnected", "0x0bad51c4")),
    NULL,
};

static const struct attribute_group *etm4_groups[] = {
    FOLDER(NULL, REGISTER("ts_source", "1")),
    FOLDER("trcidr", REGISTER("trcidr0", "0x28000ea1"), REGISTER("trcidr1", "0x4100f422"),
           REGISTER("trcidr2", "0x20001088"), REGISTER("trcidr8", "0x0")),
    FOLDER("mgmt", REGISTER("trcauthstatus", "0xcc"), REGISTER("trcdevarch", "0x47724a13")),
    NULL,
};

static const struct attribute_group *ete_groups[] = {
    FOLDER(NULL, REGISTER("ts_source", "1")),
    FOLDER("trcidr", REGISTER("trcidr0", "0x28000ea1"), REGISTER("trcidr1", "0x4100fff0"),
           REGISTER("trcidr2", "0x40001088"), REGISTER("trcidr8", "0x0")),
    FOLDER("mgmt", REGISTER("trcauthstatus", "0xcc"), REGISTER("trcdevarch", "0x47705a13")),
    NULL,
};

static DEFINE_PER_CPU(struct kobject *, folders);

const struct attribute_group **replay_groups(void)
{
    return hardware == HARDWARE_PT ? pt_groups : etm_groups;
}

int tracers_publish(void)
{
    int error = 0;

    for (unsigned int cpu = 0; !error && hardware != HARDWARE_PT && cpu < nr_cpu_ids; cpu++) {
        char name[16];
        snprintf(name, sizeof name, "cpu%u", cpu);
        struct kobject *folder = per_cpu(folders, cpu) = kobject_create_and_add(name, &replay_pmu.dev->kobj);
        error = folder ? sysfs_create_groups(folder, hardware == HARDWARE_ETR ? etm4_groups : ete_groups)
                       : -ENOMEM;
    }
    return error;
}

void tracers_withdraw(void)
{
    for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
        kobject_put(per_cpu(folders, cpu));
}
