/* A simulated Intel PT or CoreSight PMU that traces nothing. What a task writes to /dev/replay goes to the
 * ring of the event that is tracing it, the way that the real driver would put it there. */
#ifndef REPLAY_H
#define REPLAY_H

#include <linux/perf_event.h>

enum hardware {
    HARDWARE_PT,
    HARDWARE_ETR,  /* ETMv4 tracers with one sink, which frames their bytes */
    HARDWARE_TRBE, /* ETE tracers, each with a sink of its own */
};

enum {
    SINK_HASH = 0x5a17c0de,
    ETM_TIMESTAMP = 1 << 28,
    ETM_CONTEXT_ID = 1 << 14,
    PT_TSC = 1 << 10,
};

/* replay_main.c */
extern enum hardware hardware;
u8 trace_id_of(unsigned int cpu);
void announce_trace_id(struct perf_event *event);

/* replay_events.c */
extern struct pmu replay_pmu;
int replay_register(void);
void replay_unregister(void);
/* Call with interrupts off. All or nothing: false if no event is running here, or there is no room. */
bool replay_emit(u8 *trace, size_t size, u8 *scratch);

/* replay_sysfs.c */
const struct attribute_group **replay_groups(void);
int tracers_publish(void);
void tracers_withdraw(void);

/* replay_trace.c */
void trace_stamp(u8 *trace, size_t size, u64 config);
size_t trace_framed_size(size_t size);
void trace_frame(const u8 *trace, size_t size, u8 id, u8 *frames);

#endif
