#include "store/table/summary.h"

#include "decode/base/text.h"
#include "decode/symbols/advice.h"
#include "store/query/event_units.h"
#include "store/query/off_cpu.h"
#include "store/scan/scan.h"

static void add_samples(uint64_t count, struct buffer *out)
{
    if (count < 100000)
        buffer_thousands(out, count);
    else if (count < 999500)
        buffer_format(out, "%.0fk", (double)count / 1e3);
    else
        buffer_format(out, "%.1fM", (double)count / 1e6);
    buffer_format(out, " sample%s", text_plural(count));
}

void summary_of_duration(uint64_t ns, struct buffer *out)
{
    if (ns >= 1000000000)
        buffer_format(out, "%.1f s", (double)ns / 1e9);
    else if (ns >= 1000000)
        buffer_format(out, "%.1f ms", (double)ns / 1e6);
    else
        buffer_format(out, "%.1f us", (double)ns / 1e3);
}

/* CPUs that have trace, by model. */
static void add_cpus(const struct catalog *catalog, const char *separator, struct buffer *out)
{
    struct string_pool models = {0};
    struct hash_index seen = {.width = 1};
    VEC(size_t) cpus = {0};
    struct hash_index modelled = {.width = 1}; /* another event on such a CPU may have no model */
    VEC_EACH (origin, catalog->origins)
        if (origin->model)
            hash_index_add(&modelled, &(uint64_t){(uint64_t)origin->cpu});
    VEC_EACH (origin, catalog->origins) {
        bool says_nothing = origin->cpu == ABSENT ||
                            hash_index_find(&modelled, &(uint64_t){(uint64_t)origin->cpu}) != HASH_INDEX_NONE;
        if ((!origin->model && says_nothing) || text_same(origin->event, OFF_CPU_EVENT))
            continue;
        uint32_t model = string_pool_add(&models, origin->model ? origin->model : "");
        while (cpus.count <= model)
            VEC_PUSH(cpus, 0);
        uint32_t known = seen.count;
        cpus.at[model] +=
            origin->cpu != ABSENT && hash_index_add(&seen, &(uint64_t){(uint64_t)origin->cpu}) == known;
    }
    uint32_t *places = string_pool_sort(&models); /* origins come in no set order */
    size_t *counts = alloc_zeroed(cpus.count, sizeof *counts);
    for (size_t model = 0; model < cpus.count; model++)
        counts[places[model]] = cpus.at[model];
    for (size_t model = 0; model < cpus.count; model++) {
        buffer_text(out, model ? " + " : separator);
        if (!*string_pool_text(&models, model))
            buffer_format(out, "%zu CPU%s", counts[model], text_plural(counts[model]));
        else if (counts[model])
            buffer_format(out, "%zu x ", counts[model]);
        text_escape(out, string_pool_text(&models, model));
    }
    free(places);
    free(counts);
    hash_index_free(&seen);
    hash_index_free(&modelled);
    VEC_FREE(cpus);
    string_pool_free(&models);
}

void summary_of_capture(const struct session *session, const char *separator, struct buffer *out)
{
    text_escape(out, session->store->metadata.capture ? session->store->metadata.capture : UNKNOWN_NAME);
    buffer_text(out, separator);
    text_escape(out, session->store->metadata.format ? session->store->metadata.format : UNKNOWN_NAME);
    add_cpus(&session->store->catalog, separator, out);
    if (session->store->start_ns < session->store->end_ns &&
        session->store->end_ns - session->store->start_ns >= 100) {
        buffer_text(out, separator);
        summary_of_duration(session->store->end_ns - session->store->start_ns, out);
    }
    buffer_text(out, separator);
    add_samples(session->store->samples, out);
    if (!session->store->samples && store_has(session->store, FIELD_STATE))
        buffer_text(out, " on the CPU");
}

void summary_of_matches(const struct session *session, uint64_t samples, struct buffer *out)
{
    add_samples(samples, out);
    if (samples && samples < session->store->samples)
        buffer_format(out, ", %.1f%% of all", 100.0 * (double)samples / (double)session->store->samples);
}

void summary_of_filtered(const struct session *session, const struct filter *filter, uint64_t count,
                         struct buffer *out)
{
    if (scan_branch_fields(session, filter)) {
        buffer_thousands(out, count);
        buffer_text(out, count == 1 ? " branch" : " branches");
    } else if (off_cpu_is_selected(filter)) {
        add_samples(count, out);
        buffer_text(out, " off the CPU");
    } else if (filter->off_cpu == OFF_CPU_INCLUDED && !event_of_filter(filter)) {
        add_samples(count, out);
        buffer_text(out, ", on the CPU and off");
    } else {
        summary_of_matches(session, count, out);
    }
}

const char *summary_process_name(const struct session *session, uint64_t pid)
{
    const struct task *best = NULL;
    VEC_EACH (task, session->store->catalog.tasks) {
        if ((uint64_t)task->pid != pid || !task->comm)
            continue;
        int rank = best ? COMPARE(task->tid == task->pid, best->tid == best->pid) : 1;
        if (rank > 0 || (rank == 0 && task->tid < best->tid) ||
            (rank == 0 && task->tid == best->tid && task->since > best->since))
            best = task;
    }
    return best ? best->comm : NULL;
}

const char *summary_thread_name(const struct session *session, int64_t tid)
{
    const struct task *best = NULL;
    VEC_EACH (task, session->store->catalog.tasks)
        if (task->tid == tid && task->comm && (!best || task->since > best->since))
            best = task;
    return best ? best->comm : NULL;
}

static bool misses_the_capture(const struct session *session, const struct term *term)
{
    if (term->column != COLUMN_TIME || term->comparison == IS_NOT ||
        session->store->start_ns > session->store->end_ns)
        return false;
    VEC_EACH (range, term->ranges)
        if (range->low <= session->store->end_ns && range->high >= session->store->start_ns)
            return false;
    return term->ranges.count;
}

static bool names_a_binary(const struct session *session, const struct term *term)
{
    if (term->column != COLUMN_OBJECT || (term->comparison != IS && term->comparison != CONTAINS))
        return false;
    VEC_EACH (object, session->store->catalog.objects)
        if (object->path && object->state != OBJECT_UNTRIED &&
            term_matches_text(term, catalog_object_name(object)))
            return true;
    return false;
}

static bool misses_branch_stacks(const struct session *session, const struct filter *filter,
                                 const struct term *term)
{
    bool of_branch =
        term->column == COLUMN_TARGET || term->column == COLUMN_OP_FLAGS || term->column == COLUMN_EVENTS;
    if (!of_branch || scan_branch_fields(session, filter))
        return false;
    VEC_EACH (block, session->store->blocks)
        if (block->fields >> FIELD_BRANCH_INDEX & 1)
            return true;
    return false;
}

const char *summary_why_none(const struct session *session, const struct filter *filter)
{
    if (!session->store->samples && !store_has(session->store, FIELD_STATE))
        return session->store->growing ? "No samples yet."
                                       : "The capture has no samples. The health view says more.";
    if (!session->store->samples && off_cpu_is_excluded(filter))
        return "There is only time off the CPU, which the filter event=off-cpu shows.";
    VEC_EACH (term, filter->terms) {
        if (misses_the_capture(session, term))
            return "No sample matches the filter: its times are outside the capture.";
        if (names_a_binary(session, term))
            return "No sample matches the filter. To choose a program or library, write dso=NAME: "
                   "object=NAME chooses the data that was accessed.";
        if (misses_branch_stacks(session, filter, term))
            return "No sample matches the filter. Add op=branch to look in the samples' branch stacks.";
    }
    return NULL;
}

const char *summary_why_empty(const struct table *table)
{
    const struct view *view = table->view;
    const char *why = view->ignores_filter ? NULL : summary_why_none(table->session, &table->filter);
    if (why)
        return why;
    if (view->why_empty)
        return view->why_empty(table);
    if (view->empty && (view->ignores_filter || !table->filtered))
        return view->empty;
    return view->empty ? "No sample of the kind that this view shows matches the filter."
                       : "No sample matches the filter.";
}

static void warn(warning_sink *say, void *context, struct buffer *label, const char *advice,
                 const char *detail)
{
    struct buffer safe_label = {0}, safe_advice = {0}, safe_detail = {0};
    text_escape(&safe_advice, advice ? advice : "");
    text_escape(&safe_label, buffer_string(label));
    text_escape(&safe_detail, detail);
    say(context, buffer_string(&safe_label), buffer_string(&safe_advice), buffer_string(&safe_detail));
    buffer_free(&safe_advice);
    buffer_free(&safe_label);
    buffer_free(&safe_detail);
    label->count = 0;
}

void summary_warnings(const struct session *session, warning_sink *say, void *context)
{
    struct buffer label = {0};
    VEC_EACH (fact, session->store->catalog.facts) {
        if (!fact->warning)
            continue;
        buffer_thousands(&label, (uint64_t)fact->count);
        buffer_format(&label, " %s", fact->item);
        warn(say, context, &label, fact->advice, fact->detail);
    }
    VEC_EACH (object, session->store->catalog.objects) {
        bool named = session->store->metadata.vmlinux || session->store->metadata.kallsyms;
        if (named && object->kind == OBJECT_KERNEL && object->note &&
            (object->state == OBJECT_UNUSABLE || object->state == OBJECT_STRIPPED)) {
            buffer_text(&label, "no names for the kernel");
            warn(say, context, &label, NULL, object->note);
        }
        if (object->state == OBJECT_MISMATCHED && object->kind == OBJECT_JIT && object->note) {
            buffer_format(&label, "no names for %s", catalog_object_name(object));
            warn(say, context, &label, NULL, object->note);
        }
    }
    static const enum object_state refusals[] = {OBJECT_MISMATCHED, OBJECT_UNVERIFIED};
    for (size_t i = 0; i < LENGTH(refusals); i++) {
        struct buffer detail = {0};
        if (advice_for_refused(&session->store->catalog, refusals[i], &label, &detail))
            warn(say, context, &label, NULL, buffer_string(&detail));
        buffer_free(&detail);
    }
    buffer_free(&label);
}
