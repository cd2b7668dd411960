#include "model/rank.h"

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
#include "util/process.h"

#define HYDRA_OPTION " --control-port "

/* Launchers nest, and the inner one passes on the variables of the outer. So Hydra, which is told
 * by its `sign`, comes before the PMIx of an srun around it, and Slurm is last. */
static const struct launcher {
    const char *rank, *size, *job[2], *sign, *local_size;
} launchers[] = {
    {"SDETOOL_RANK", "SDETOOL_SIZE", {"SDETOOL_JOB"}, NULL, NULL},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"},
     NULL,
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_ID", NULL, {NULL}, "MPI_LOCALRANKID", NULL},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "FLUX_JOB_ID"}, "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}, NULL, NULL},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "FLUX_JOB_ID"}, NULL, NULL},
    {"PMI_ID", NULL, {NULL}, NULL, NULL},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID"}, NULL, NULL},
    {"PALS_RANKID", NULL, {"PALS_APID"}, NULL, NULL},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}, NULL, NULL},
};

/* With no `variables`, it looks in sdetool's environment. An empty value is none. */
static const char *
setting(const char *variables, const char *name)
{
    const char *value = name && !variables ? getenv(name) : NULL;

    for (const char *next = variables; name && next && *next; next += strlen(next) + 1)
        if (!strncmp(next, name, strlen(name)) && next[strlen(name)] == '=')
            value = next + strlen(name) + 1;
    return value && *value ? value : NULL;
}

/* A Slurm job that was submitted from inside a step inherits that step's PMI variables. They name
 * their step as "JOB.STEP", or "slurm.pmix.JOB.STEP". */
static bool
is_left_over(const char *variables, const struct launcher *launcher)
{
    const char *name = launcher->sign ? NULL : setting(variables, launcher->job[0]);
    const char *job = setting(variables, "SLURM_JOB_ID");
    const char *step = setting(variables, "SLURM_STEP_ID");
    char its_job[24], its_step[24], more;

    if (!name || !job || strncmp(launcher->rank, "PMI", strlen("PMI")) != 0 ||
        sscanf(name + (strncmp(name, "slurm.pmix.", 11) ? 0 : 11), "%23[0-9].%23[0-9]%c", its_job,
               its_step, &more) != 2)
        return false;
    return strcmp(its_job, job) != 0 || (step && strcmp(its_step, step) != 0);
}

/* Another process's mistakes are not sdetool's user's, and give a number above `most`. */
static uint64_t
number_in(const char *variables, const char *name, uint64_t most)
{
    const char *text = setting(variables, name);
    char *end = NULL;
    uint64_t number = text ? strtoull(text, &end, 10) : 0;

    if (!text || (!*end && number <= most))
        return number;
    if (!variables)
        fail(EXIT_USAGE, "%s must be a number up to %" PRIu64 ", not '%s'", name, most, text);
    return UINT64_MAX;
}

static bool
is_all_local(const char *variables, const struct launcher *launcher)
{
    const char *size = setting(variables, launcher->size),
               *local = setting(variables, launcher->local_size);
    const char *tasks = setting(variables, "SLURM_STEP_NUM_TASKS"),
               *nodes = setting(variables, "SLURM_STEP_NUM_NODES");

    if (size && local)
        return !strcmp(size, local);
    return size && tasks && nodes && !strcmp(size, tasks) && !strcmp(nodes, "1");
}

bool
rank_from_variables(const char *variables, struct rank *rank)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const struct launcher *launcher = &launchers[i];

        if (!setting(variables, launcher->rank) || is_left_over(variables, launcher) ||
            (launcher->sign && !setting(variables, launcher->sign)))
            continue;

        struct rank found = {number_in(variables, launcher->rank, MAX_RANK),
                             number_in(variables, launcher->size, MAX_RANK + 1),
                             .is_all_local = is_all_local(variables, launcher)};

        if (found.number == UINT64_MAX || found.size == UINT64_MAX)
            return false;
        for (size_t part = 0; part < 2; part++) {
            const char *value = setting(variables, launcher->job[part]);

            if (value)
                found.job = XXH32(value, strlen(value), found.job);
        }
        *rank = found;
        return true;
    }
    return false;
}

/* Hydra gives a job no id. But its helper on each host, which starts the ranks there, is told the
 * address of the job's mpiexec. */
static uint32_t
hydra_job(void)
{
    char command[4096];

    for (pid_t pid = getppid(); pid > 1; pid = process_status(pid).parent) {
        process_command(pid, command, sizeof command);

        const char *option = strstr(command, HYDRA_OPTION),
                   *address = option ? option + strlen(HYDRA_OPTION) : NULL;

        if (address)
            return XXH32(address, strcspn(address, " "), 0);
    }
    return 0;
}

static uint64_t
loose_number(const char *name)
{
    const char *text = setting(NULL, name);

    return text ? strtoull(text, NULL, 10) : 0;
}

struct rank
rank_detect(void)
{
    struct rank rank = {.size = 1};

    if (rank_from_variables(NULL, &rank) && !rank.job && setting(NULL, "MPI_LOCALRANKID"))
        rank.job = hydra_job();
    if (!rank.job && rank.size > 1)
        rank.job = XXH32(&rank.size, sizeof rank.size, 0);
    rank.batch_job = loose_number("SLURM_JOB_ID");
    rank.attempt = rank.batch_job ? loose_number("SLURM_RESTART_COUNT") : 0;
    if (rank.attempt)
        rank.job = XXH32(&rank.attempt, sizeof rank.attempt, rank.job);
    return rank;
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
rank_expand_path(const char *pattern, const struct rank *rank, bool keeps_unknown)
{
    char host[HOST_NAME_MAX + 1] = "", *expanded;
    size_t size;
    FILE *path = must(open_memstream(&expanded, &size));

    gethostname(host, sizeof host - 1);
    for (const char *next = pattern; *next;) {
        char letter = next[1];
        bool is_known =
            letter &&
            (strchr("rph%", letter) ||
             (letter == 'q' && (!keeps_unknown || (next[2] == '{' && strchr(next, '}')))));

        if (*next != '%' || (keeps_unknown && !is_known)) {
            fputc(*next++, path);
            continue;
        }
        if (!is_known)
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

void
rank_warn_of_shared_file(const char *pattern, const char *path, const struct rank *rank)
{
    if (rank->size > 1 && rank->number == 0 && !strcmp(path, pattern) && strcmp(path, "-") != 0 &&
        strncmp(path, "/dev/", strlen("/dev/")) != 0)
        warning("warning: every rank writes '%s': put %%r in its name", path);
}

char *
rank_expand_output(const char *pattern, const struct rank *rank)
{
    char *path = rank_expand_path(pattern, rank, true);

    rank_warn_of_shared_file(pattern, path, rank);
    return path;
}
