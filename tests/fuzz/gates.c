/* A gate that parses must mean the same when it is written out again. */
#include "fuzz.h"
#include "input/gate.h"
#include "util/memory.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = must(strndup((const char *)data, size));
    struct gate *gate = new_zeroed(1, sizeof *gate), *again = new_zeroed(1, sizeof *again);
    struct syntax_error error = gate_parse(line, gate);

    INVARIANT(!error.cause || (!gate->name && error.column >= 1 && error.column <= size + 1));
    if (gate->name) {
        char *written = new_text("L::e %s %s", gate->relation, gate->bound_text);

        INVARIANT(*gate->name && !gate_parse(written, again).cause && again->bound == gate->bound);
        INVARIANT(gate_holds(again, gate->bound) ==
                  (gate->relation[1] && gate->relation[0] != '!'));
        free(written);
    }
    gate_free(again);
    gate_free(gate);
    free(line);
    return 0;
}
