# Follows the advice of two findings, and leaves every line of code where it was.
# Each counter gets a cache line of its own.
s/^    uint64_t hits, misses;/    _Alignas(64) uint64_t hits, misses;/
# The hot fields of a session come first: `bytes` changes places with `id`, and `requests` with `user`.
s/^    uint32_t id;/    uint64_t bytes;/;t
s/^    uint64_t bytes;/    uint32_t id;/;t
s/^    char user\[48\];/    uint32_t requests;/;t
s/^    uint32_t requests;/    char user[48];/
