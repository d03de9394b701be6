/* Every sample column, in the order in which they are shown: its number, and the definition that says the
 * rest. A new one goes last. */
#pragma once

/* clang-format off */
#define SAMPLE_COLUMNS(COLUMN) \
    COLUMN(COLUMN_TIME, time_column) \
    COLUMN(COLUMN_CPU, cpu_column) \
    COLUMN(COLUMN_PID, pid_column) \
    COLUMN(COLUMN_TID, tid_column) \
    COLUMN(COLUMN_TRACE_ID, trace_id_column) \
    COLUMN(COLUMN_COMM, comm_column) \
    COLUMN(COLUMN_EVENT, event_column) \
    COLUMN(COLUMN_PC, pc_column) \
    COLUMN(COLUMN_EL, el_column) \
    COLUMN(COLUMN_SYMBOL, symbol_column) \
    COLUMN(COLUMN_DSO, dso_column) \
    COLUMN(COLUMN_OP, op_column) \
    COLUMN(COLUMN_EVENTS, events_column) \
    COLUMN(COLUMN_TOTAL_LAT, total_lat_column) \
    COLUMN(COLUMN_ISSUE_LAT, issue_lat_column) \
    COLUMN(COLUMN_XLAT_LAT, xlat_lat_column) \
    COLUMN(COLUMN_VADDR, vaddr_column) \
    COLUMN(COLUMN_PADDR, paddr_column) \
    COLUMN(COLUMN_TARGET, target_column) \
    COLUMN(COLUMN_SOURCE, source_column) \
    COLUMN(COLUMN_INFERRED, inferred_column) \
    COLUMN(COLUMN_SOURCE_RAW, source_raw_column) \
    COLUMN(COLUMN_WEIGHT, weight_column) \
    COLUMN(COLUMN_SNAPSHOT, snapshot_column) \
    COLUMN(COLUMN_OP_FLAGS, op_flags_column) \
    COLUMN(COLUMN_VECTOR_BITS, vector_bits_column) \
    COLUMN(COLUMN_PATH, path_column) \
    COLUMN(COLUMN_SYMBOL_START, symbol_start_column) \
    COLUMN(COLUMN_PMU, pmu_column) \
    COLUMN(COLUMN_MODEL, model_column) \
    COLUMN(COLUMN_TICKS, ticks_column) \
    COLUMN(COLUMN_STACK, stack_column) \
    COLUMN(COLUMN_CGROUP, cgroup_column) \
    COLUMN(COLUMN_HOST, host_column) \
    COLUMN(COLUMN_WALL_TIME, wall_time_column) \
    COLUMN(COLUMN_TIME_BUCKET, time_bucket_column) \
    COLUMN(COLUMN_LATENCY_LOW, latency_low_column) \
    COLUMN(COLUMN_LATENCY_HIGH, latency_high_column) \
    COLUMN(COLUMN_PEER, peer_column) \
    COLUMN(COLUMN_CPU_NODE, cpu_node_column) \
    COLUMN(COLUMN_MEM_NODE, mem_node_column) \
    COLUMN(COLUMN_LOCALITY, locality_column) \
    COLUMN(COLUMN_FILE_OFFSET, file_offset_column) \
    COLUMN(COLUMN_SPAN, span_column) \
    COLUMN(COLUMN_BRANCH_OFFSET, branch_offset_column) \
    COLUMN(COLUMN_ADDRESS, address_column) \
    COLUMN(COLUMN_FILE, file_column) \
    COLUMN(COLUMN_LINE, line_column) \
    COLUMN(COLUMN_OBJECT, object_column) \
    COLUMN(COLUMN_VARIABLE, variable_column) \
    COLUMN(COLUMN_DATA_PID, data_pid_column) \
    COLUMN(COLUMN_MAPPING, mapping_column) \
    COLUMN(COLUMN_PAGE, page_column) \
    COLUMN(COLUMN_CACHE_LINE, cache_line_column) \
    COLUMN(COLUMN_LINE_OFFSET, line_offset_column) \
    COLUMN(COLUMN_WRITE_MISS, write_miss_column) \
    COLUMN(COLUMN_UNKNOWN_DSO, unknown_dso_column) \
    COLUMN(COLUMN_ALLOC_SITE, alloc_site_column) \
    COLUMN(COLUMN_ALLOC_FILE, alloc_file_column) \
    COLUMN(COLUMN_ALLOC_LINE, alloc_line_column) \
    COLUMN(COLUMN_ALLOC_BYTES, alloc_bytes_column) \
    COLUMN(COLUMN_ALLOC_BLOCKS, alloc_blocks_column) \
    COLUMN(COLUMN_ALLOC_OFFSET, alloc_offset_column) \
    COLUMN(COLUMN_ALLOC_SIZE, alloc_size_column) \
    COLUMN(COLUMN_DATA_TYPE, data_type_column) \
    COLUMN(COLUMN_DATA_FIELD, data_field_column) \
    COLUMN(COLUMN_HIT, hit_column) \
    COLUMN(COLUMN_BASELINE, baseline_column) \
    COLUMN(COLUMN_FUNCTION, function_column) \
    COLUMN(COLUMN_UNDER, under_column) \
    COLUMN(COLUMN_STATE, state_column)
/* clang-format on */
