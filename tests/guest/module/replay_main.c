/* The module's parameters, and /dev/replay. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "replay.h"

enum {
    LONGEST_WRITE = 1 << 18
};

enum hardware hardware;

static char *kind = "pt";
static u8 ids[8];
static unsigned int id_count;
static unsigned long announcer;

module_param(kind, charp, 0444);
MODULE_PARM_DESC(kind, "pt, etr or trbe");
module_param_array(ids, byte, &id_count, 0444);
MODULE_PARM_DESC(ids, "each CPU's trace ID, announced as newer kernels do; without it, those of older ones");
module_param(announcer, ulong, 0444);
MODULE_PARM_DESC(announcer, "with ids: the address of perf_report_aux_output_id, which is not exported");

u8 trace_id_of(unsigned int cpu)
{
    return cpu < id_count ? ids[cpu] : 0x10 + 2 * cpu;
}

void announce_trace_id(struct perf_event *event)
{
    if (id_count)
        ((void (*)(struct perf_event *, u64))announcer)(event, trace_id_of(smp_processor_id()));
}

static ssize_t replay_write(struct file *file, const char __user *bytes, size_t size, loff_t *offset)
{
    u8 *trace = size <= LONGEST_WRITE ? kvmalloc(size + trace_framed_size(size), GFP_KERNEL) : NULL;
    ssize_t result = !trace ? -ENOMEM : copy_from_user(trace, bytes, size) ? -EFAULT : 0;

    if (!result) {
        local_irq_disable();
        result = replay_emit(trace, size, trace + size) ? (ssize_t)size : -EAGAIN;
        local_irq_enable();
    }
    kvfree(trace);
    return result;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .write = replay_write};
static struct miscdevice device = {
    .minor = MISC_DYNAMIC_MINOR, .name = "replay", .fops = &operations, .mode = 0666};

static int __init begin(void)
{
    static const char *const kinds[] = {
        [HARDWARE_PT] = "pt", [HARDWARE_ETR] = "etr", [HARDWARE_TRBE] = "trbe"};
    int found = match_string(kinds, ARRAY_SIZE(kinds), kind);

    if (found < 0 || (id_count && !announcer))
        return -EINVAL;
    hardware = found;
    int error = replay_register();
    if (error)
        return error;
    error = tracers_publish();
    if (!error)
        error = misc_register(&device);
    if (error) {
        tracers_withdraw();
        replay_unregister();
    }
    return error;
}

static void __exit end(void)
{
    misc_deregister(&device);
    tracers_withdraw();
    replay_unregister();
}

module_init(begin);
module_exit(end);
MODULE_DESCRIPTION("Simulated Intel PT and CoreSight PMUs for the tests of spescope");
MODULE_LICENSE("Dual MIT/GPL");
