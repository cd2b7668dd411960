/* A gate that parses must mean the same when it is written out again, and any expression in it must
 * get a verdict. */
#include "judge/gates.h"
#include "fuzz.h"
#include "input/gate.h"
#include "util/memory.h"

/* Two ranks, with the events "a" and "b". */
static const struct run *
small_run(void)
{
    static struct run run;

    for (; run.size < 2; run.size++) {
        struct process *process = run_add_process(&run);

        process->rank = (uint32_t)run.size;
        for (int i = 0; i < 2; i++)
            run_add_process_event(
                &run, process,
                event_obtain_rank_event(run_obtain_event(&run, i ? "a" : "b"), process->rank))
                ->value = value_of_integer(i + process->rank);
    }
    return &run;
}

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
        INVARIANT(!gate->expression != !gate->expression_error.cause);
        gate_check(gate, small_run(), &written);
        INVARIANT(written && *written);
        free(written);
    }
    gate_free(again);
    gate_free(gate);
    free(line);
    return 0;
}
