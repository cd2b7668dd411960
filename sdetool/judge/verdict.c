#include "judge/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "judge/baseline.h"
#include "judge/gates.h"
#include "judge/junit.h"
#include "launch/binary.h"
#include "util/fail.h"
#include "util/memory.h"
#include "util/text.h"

void
verdict_add_patterns(const struct checks *checks, struct list *patterns)
{
    baseline_add_patterns(&checks->baseline, patterns);
    FOR_EACH(const struct gate, gate, &checks->gates)
        gate_add_patterns(gate, patterns);
}

static void
add_gate(const struct gate *gate, const struct run *run, struct list *findings)
{
    char *name = new_text("%s %s %s", gate->name, gate->relation, gate->bound_text), *message;
    enum outcome outcome = gate_check(gate, run, &message);

    findings_add(findings, "gates", name, outcome, message);
    free(name);
}

/* What is wrong with the run as a whole, or what --strict forbids, fails a finding too. `gap` says
 * what the totals may lack, or is NULL. */
static void
overrule(struct finding *finding, struct trial trial, const char *gap)
{
    bool is_too_weak = trial.checks->is_strict && (gap || finding->outcome == DOUBTED);
    char *before = finding->message;

    if (finding->outcome == SKIPPED || (finding->outcome == FAILED && !trial.run->incomplete))
        return;
    finding->message = trial.run->incomplete
                           ? new_text("the totals are incomplete")
                           : new_text("%s%s%s%s", before, gap ? ", but " : "", gap ? gap : "",
                                      is_too_weak ? ", and --strict is given" : "");
    if (trial.run->incomplete || is_too_weak)
        finding->outcome = FAILED;
    free(before);
}

static void
announce(const struct finding *finding)
{
    bool is_gate = !strcmp(finding->suite, "gates");

    if (finding->outcome == FAILED)
        warning("%s failed: %s: %s", is_gate ? "gate" : "baseline", finding->name,
                finding->message);
    else if (finding->outcome == DOUBTED)
        warning("warning: %s holds so far: %s: %s", is_gate ? "gate" : "baseline", finding->name,
                finding->message);
}

static void
print_word(const char *word)
{
    char *quoted = text_shell_word(word);

    fprintf(stderr, " %s", quoted);
    free(quoted);
}

/* The command goes on a line of its own, to be copied. */
static void
suggest_break(const struct gate *gate, struct trial trial)
{
    int64_t at;
    const struct event *counter = gate_find_breach(gate, trial.run, &at);

    /* The agent cannot follow the increments of a program that has its own libsde. */
    if (!counter || (trial.command && binary_of_command(trial.command[0]).has_libsde))
        return;
    warning("hint: to see where the count reached %" PRId64 "%s, run:", at,
            trial.run->processes.count > 1 ? " if one process did that" : "");
    fputs("  sdetool break -e", stderr);
    print_word(counter->name);
    fprintf(stderr, " --at %" PRId64 " --", at);
    for (char *const *word = trial.command; word && *word; word++)
        print_word(*word);
    fputs(trial.command ? "\n" : " COMMAND\n", stderr);
}

bool
verdict_reach(struct trial trial)
{
    uint64_t missing_ranks = trial.is_whole_job ? run_count_missing_ranks(trial.run) : 0;
    const char *gap = missing_ranks          ? "ranks are missing"
                      : trial.has_stragglers ? "processes are still running"
                                             : NULL;
    bool is_successful = !(trial.checks->is_strict && (missing_ranks || trial.run->incomplete));
    struct list findings = {0};

    if (missing_ranks)
        warning("%s: the totals lack %" PRIu64 " of the job's %" PRIu64 " ranks",
                trial.checks->is_strict ? "error" : "warning", missing_ranks, trial.run->size);
    FOR_EACH(const struct gate, gate, &trial.checks->gates)
        add_gate(gate, trial.run, &findings);
    if (trial.checks->baseline_path)
        baseline_check(trial.checks, trial.run, trial.patterns, &findings);
    FOR_EACH(struct finding, finding, &findings) {
        overrule(finding, trial, gap);
        announce(finding);
        if (finding->outcome == FAILED && finding_index < trial.checks->gates.count &&
            !trial.run->incomplete && !trial.run->baseline)
            suggest_break(trial.checks->gates.items[finding_index], trial);
        is_successful &= finding->outcome != FAILED;
    }
    if (trial.status)
        findings_add(&findings, "command", "exit status", FAILED,
                     new_text("it is %d", trial.status));
    if (trial.junit) {
        output_begin(trial.junit);
        junit_print(&findings, trial.junit->stream);
        is_successful &= output_close(trial.junit);
    }
    if (trial.findings)
        *trial.findings = findings;
    else
        list_clear(&findings, finding_free);
    return is_successful;
}
