/* The kernel's list of symbols: whatever function an address finds must cover that address. */
#include "harness.h"

#include "decode/elf/kallsyms.h"

static void check_address(const struct functions *functions, uint64_t address)
{
    size_t found = functions_find(functions, address);
    if (found == SIZE_MAX)
        return;
    REQUIRE(found < functions->all.count);
    const struct function *function = &functions->all.at[found];
    REQUIRE(*function->name && address >= function->address && address - function->address < function->size);
}

static void check_module(const struct kallsyms *list, const char *module, uint64_t shift)
{
    struct functions functions = {0};
    kallsyms_add(list, module, shift, &functions);
    functions_settle(&functions);
    VEC_EACH (symbol, list->all) {
        check_address(&functions, symbol->address + shift - 1);
        check_address(&functions, symbol->address + shift);
    }
    functions_free(&functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct kallsyms list = {0};
    if (kallsyms_parse(&list, data, size, &error) && list.all.count) {
        const char *module = list.modules.at + VEC_LAST(list.all).module;
        check_module(&list, "", 0 - kallsyms_address(&list, "_text"));
        check_module(&list, module, 0 - kallsyms_first(&list, module));
        check_module(&list, NULL, 0);
    }
    kallsyms_free(&list);
    return 0;
}
