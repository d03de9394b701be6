#include "record/host.h"

#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices"
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

char *host_read(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *path = alloc_vformat(format, arguments), line[4096];
    va_end(arguments);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return NULL;
    bool ok = fgets(line, sizeof line, file);
    fclose(file);
    return ok ? alloc_substring(line, strcspn(line, "\n")) : NULL;
}

static uint64_t take_number(char *text)
{
    uint64_t number = 0;
    bool ok = text && text_to_number(text, &number);
    free(text);
    return ok ? number : 0;
}

uint64_t host_number(const char *path)
{
    return take_number(host_read("%s", path));
}

uint64_t host_midr(int cpu)
{
    return take_number(host_read("/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu));
}

void host_list_numbers(const char *folder, struct id_list *list)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (isdigit((uint8_t)entry->d_name[0]))
            VEC_PUSH(list->ids, (int)strtol(entry->d_name, NULL, 10));
    closedir(entries);
}

static void take_list(struct id_list *list, char *text)
{
    id_list_parse(list, text ? text : "");
    free(text);
}

static bool take_mention(char *text, const char *word)
{
    bool found = text && strstr(text, word);
    free(text);
    return found;
}

static int is_spe(const struct dirent *entry)
{
    return text_starts_with(entry->d_name, "arm_spe");
}

static void find_pmus(struct host *host)
{
    struct dirent **entries = NULL;
    for (int i = 0, count = scandir(DEVICES, &entries, is_spe, versionsort); i < count; i++) {
        const char *name = entries[i]->d_name;
        struct pmu pmu = {.name = alloc_string(name),
                          .type = (uint32_t)take_number(host_read(DEVICES "/%s/type", name))};
        pmu.min_interval = take_number(host_read(DEVICES "/%s/caps/min_interval", name));
        take_list(&pmu.cpus, host_read(DEVICES "/%s/cpumask", name));
        VEC_PUSH(host->pmus, pmu);
        free(entries[i]);
    }
    free(entries);
}

static bool is_virtual(void)
{
    static const char *const makers[] = {"QEMU",           "KVM", "VMware", "Virtual", "Parallels",
                                         "Google Compute", "Xen"};
    bool found = access("/sys/hypervisor/type", F_OK) == 0 ||
                 take_mention(host_read("/proc/device-tree/compatible"), "virt");
    for (size_t i = 0; i < LENGTH(makers); i++)
        found |= take_mention(host_read("/sys/class/dmi/id/sys_vendor"), makers[i]) ||
                 take_mention(host_read("/sys/class/dmi/id/product_name"), makers[i]);
    return found;
}

static bool is_capable(void)
{
    struct __user_cap_data_struct sets[2] = {{0}};
    syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, sets);
    return (sets[0].effective >> CAP_SYS_ADMIN & 1) || (sets[1].effective >> (CAP_PERFMON - 32) & 1);
}

void host_inspect(struct host *host)
{
    struct utsname system = {0};
    struct stat namespace;
    uname(&system);
    char *paranoid = host_read("/proc/sys/kernel/perf_event_paranoid");
    *host = (struct host){
        .paranoid = paranoid ? (int)strtol(paranoid, NULL, 10) : INT_MAX,
        .arm64 = strcmp(system.machine, "aarch64") == 0,
        .virtual_machine = is_virtual(),
        .module_loaded = access("/sys/bus/platform/drivers/arm_spe_pmu", F_OK) == 0,
        .kpti = take_mention(host_read("/sys/devices/system/cpu/vulnerabilities/meltdown"), "PTI"),
        .capable = is_capable(),
        .own_pid_namespace =
            stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE,
        .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
    };
    free(paranoid);
    find_pmus(host);
    take_list(&host->online, host_read("/sys/devices/system/cpu/online"));
    for (long cpu = 0, count = host->online.ids.count ? 0 : sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
        VEC_PUSH(host->online.ids, (int)cpu);
}

void host_free(struct host *host)
{
    VEC_EACH (pmu, host->pmus) {
        free(pmu->name);
        VEC_FREE(pmu->cpus.ids);
    }
    VEC_FREE(host->pmus);
    VEC_FREE(host->online.ids);
}

static bool fail_with_options(const struct pmu *pmu, const char *name, struct error *error)
{
    struct dirent **entries = NULL;
    struct buffer names = {0};
    char *folder = alloc_format(DEVICES "/%s/format", pmu->name);
    for (int i = 0, count = scandir(folder, &entries, NULL, alphasort); i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            buffer_join(&names, ", ", entries[i]->d_name);
        free(entries[i]);
    }
    error_format(error, "%s has no option '%s'; it has: %s", pmu->name, name, buffer_string(&names));
    buffer_free(&names);
    free(entries);
    free(folder);
    return false;
}

/* The words after config2 are newer than the headers that we may be built with. */
static size_t config_offset(const char *format)
{
    static const size_t offsets[] = {8, 56, 64, 128, 136};
    size_t index = isdigit((uint8_t)format[6]) ? (size_t)(format[6] - '0') : 0;
    return index < LENGTH(offsets) ? offsets[index] : 0;
}

bool pmu_set_option(const struct pmu *pmu, const char *name, uint64_t value, struct perf_event_attr *attr,
                    struct error *error)
{
    char *format = host_read(DEVICES "/%s/format/%s", pmu->name, name);
    if (!format)
        return fail_with_options(pmu, name, error);
    struct id_list bits = {0};
    const char *list = strchr(format, ':');
    size_t offset = text_starts_with(format, "config") ? config_offset(format) : 0;
    bool ok = (offset && list && id_list_parse(&bits, list + 1)) ||
              FAIL(error, "%s: cannot make sense of '%s'", name, format);
    if (ok && bits.ids.count < 64 && value >> bits.ids.count)
        ok = FAIL(error, "%s can be at most %llu", name, (1ULL << bits.ids.count) - 1);
    for (size_t i = 0; ok && i < MIN(bits.ids.count, 64); i++) {
        uint8_t *byte = (uint8_t *)attr + offset + bits.ids.at[i] % 64 / 8;
        *byte = (uint8_t)((*byte & ~(1U << bits.ids.at[i] % 8)) | (value >> i & 1) << bits.ids.at[i] % 8);
    }
    if (ok && value)
        attr->size = (uint32_t)MAX(attr->size, offset + 8);
    VEC_FREE(bits.ids);
    free(format);
    return ok;
}
