/* Turns prepared trace into that of this task, now and here. */
#include <asm/msr.h>
#include <asm/unaligned.h>
#include <linux/sched.h>

#include "replay.h"

/* What the tests give their encoders for a tid, and for the high bits of a time. */
#define ANY_TID 0x7e57c0deU
#define ANY_TICKS 0x5a5b5c00000000ULL

enum {
    FRAME_BYTES = 16,
    FRAME_DATA = 14,
};

static bool is_any_time(u64 ticks)
{
    return ticks >> 32 == ANY_TICKS >> 32;
}

static void stamp_pt(u8 *at, u64 now)
{
    if (at[0] == 0x19 && is_any_time(get_unaligned_le64(at) >> 8))
        put_unaligned_le64(now << 8 | 0x19, at);
}

/* Eight bytes of seven bits each, and one that stays 0. */
static void stamp_etm(u8 *at, u64 now)
{
    u64 ticks = 0;

    for (int i = 0; i < 8; i++)
        ticks |= (u64)(at[1 + i] & 0x7f) << 7 * i;
    for (int i = 0; i < 8 && at[0] == 0x02 && is_any_time(ticks); i++)
        at[1 + i] = (u8)(now >> 7 * i) | 0x80;
}

/* What the event did not ask for stays as it is, which spoils the results. */
void trace_stamp(u8 *trace, size_t size, u64 config)
{
    u64 now = rdtsc_ordered();

    for (size_t at = 0; at + 9 <= size; at++) {
        if (hardware == HARDWARE_PT && (config & PT_TSC))
            stamp_pt(trace + at, now);
        if (hardware != HARDWARE_PT && (config & ETM_TIMESTAMP))
            stamp_etm(trace + at, now);
        if (hardware != HARDWARE_PT && (config & ETM_CONTEXT_ID) && get_unaligned_le32(trace + at) == ANY_TID)
            put_unaligned_le32(task_pid_nr(current), trace + at);
    }
}

size_t trace_framed_size(size_t size)
{
    return DIV_ROUND_UP(size, FRAME_DATA) * FRAME_BYTES;
}

/* Each frame begins with the ID. The last is filled with ID 0, which takes effect a byte late if need be. */
void trace_frame(const u8 *trace, size_t size, u8 id, u8 *frames)
{
    memset(frames, 0, trace_framed_size(size));
    for (size_t done = 0; done < size; done += FRAME_DATA, frames += FRAME_BYTES) {
        size_t count = min_t(size_t, size - done, FRAME_DATA);

        frames[0] = id << 1 | 1;
        memcpy(frames + 1, trace + done, count);
        for (size_t at = 2; at <= count; at += 2) {
            frames[15] |= (frames[at] & 1) << at / 2;
            frames[at] &= 0xfe;
        }
        if (count % 2 == 1) {
            frames[count + 1] = 1;
        } else if (count < FRAME_DATA) {
            frames[count + 1] = trace[done + count - 1];
            frames[count] = 1;
            frames[15] |= 1 << count / 2;
        }
    }
}
