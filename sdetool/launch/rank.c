#include "launch/rank.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "protocol/format.h"
#include "util/fail.h"
#include "util/memory.h"

/* Slurm is last: a batch script has its variables, and an inner mpirun passes them on. */
static const struct launcher {
    const char *rank, *size, *job[2];
} launchers[] = {
    {"SDETOOL_RANK", "SDETOOL_SIZE", {"SDETOOL_JOB"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "FLUX_JOB_ID"}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID"}},
    {"PALS_RANKID", NULL, {"PALS_APID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};

static const char *
setting(const char *name)
{
    const char *value = name ? getenv(name) : NULL;

    return value && *value ? value : NULL;
}

static uint64_t
number_in(const char *name, uint64_t most)
{
    const char *text = setting(name);
    char *end = NULL;
    uint64_t number = text ? strtoull(text, &end, 10) : 0;

    if (text && (*end || number > most))
        fail(EXIT_USAGE, "%s must be a number up to %" PRIu64 ", not '%s'", name, most, text);
    return number;
}

struct rank
rank_detect(void)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const struct launcher *launcher = &launchers[i];

        if (!setting(launcher->rank))
            continue;

        struct rank rank = {number_in(launcher->rank, MAX_RANK),
                            number_in(launcher->size, MAX_RANK + 1), 0};

        for (size_t part = 0; part < 2; part++) {
            const char *value = setting(launcher->job[part]);

            if (value)
                rank.job = XXH32(value, strlen(value), rank.job);
        }
        return rank;
    }
    return (struct rank){.size = 1};
}

/* Returns what follows the placeholder. */
static const char *
expand_variable(FILE *path, const char *brace)
{
    const char *end = *brace == '{' ? strchr(brace, '}') : NULL;

    if (!end)
        fail(EXIT_USAGE, "%%q needs a variable's name in braces, as in %%q{SLURM_JOB_ID}");

    char *name = must(strndup(brace + 1, (size_t)(end - brace - 1)));
    const char *value = getenv(name);

    if (!value)
        fail(EXIT_USAGE, "the output's name uses the variable '%s', which is not set", name);
    fputs(value, path);
    free(name);
    return end + 1;
}

char *
rank_expand_path(const char *pattern, const struct rank *rank)
{
    char host[HOST_NAME_MAX + 1] = "", *expanded;
    size_t size;
    FILE *path = must(open_memstream(&expanded, &size));

    gethostname(host, sizeof host - 1);
    for (const char *next = pattern; *next;) {
        if (*next != '%') {
            fputc(*next++, path);
            continue;
        }

        char letter = next[1];

        if (!letter || !strchr("rphq%", letter))
            fail(EXIT_USAGE, "'%s' has an unknown placeholder: use %%r, %%p, %%h, %%q{VAR} or %%%%",
                 pattern);
        next += 2;
        if (letter == 'q')
            next = expand_variable(path, next);
        else if (letter == 'r' || letter == 'p')
            fprintf(path, "%" PRIu64, letter == 'r' ? rank->number : (uint64_t)getpid());
        else
            fputs(letter == 'h' ? host : "%", path);
    }
    fclose(path);
    return must(expanded);
}
