/* What libsde and sdetool agree on beside the arena's format. It is private to the two, and may
 * change in any release. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "layout/format.h"

/* Environment variables. The first three are the start of a path, which an arena's name completes,
 * and are tried in turn: sdetool's own folder; one on another file system, for a process in a
 * sandbox; and a place in the recording, for a process on another host. */
#define SDEI_TOOL_FOLDER "SDETOOL_AGENT_ARENAS"
#define SDEI_TOOL_SPARE "SDETOOL_AGENT_SPARE"
#define SDEI_TOOL_FALLBACK "SDETOOL_AGENT_FALLBACK"
#define SDEI_TOOL_BOARD "SDETOOL_AGENT_BOARD"
/* If the first is set, exited threads keep their rows. The others ask for the tree of regions, and
 * for their slices too. */
#define SDEI_TOOL_THREADS "SDETOOL_AGENT_THREADS"
#define SDEI_TOOL_PATHS "SDETOOL_AGENT_PATHS"
#define SDEI_TOOL_SLICES "SDETOOL_AGENT_SLICES"

/* A small file that every process under sdetool maps at load, so that it can still reach sdetool
 * after it has changed its user or root, or run out of descriptors. The mapping holds a shared
 * flock, which shows that some process is still there. Any of them writes the first three fields,
 * and sdetool the last. */
struct sdei_board {
    _Atomic uint32_t error, pid; /* of the first process that could not share its counts */
    _Atomic uint32_t arenas;     /* how many have been made */
    _Atomic uint32_t is_over;    /* sdetool is not reading any more */
};

/* What an event needs from code inside the process, if sdetool is to see it. */
enum sdei_need {
    SDEI_NEEDS_SAVING = 1,   /* something of it must be copied to the arena before the end */
    SDEI_NEEDS_CALLING = 2,  /* that calls the host's code, which may block */
    SDEI_NEEDS_SAMPLING = 4, /* sdetool cannot read it from outside between times either */
    SDEI_NEEDS_ARENA = 8,    /* it changes with no call of libsde's, which would make an arena */
};

/* Both functions run on a thread that is registering, with no lock held. */
struct sdei_selection {
    bool (*is_selected)(const char *name, const char *parent_name);
    void (*on_needs)(unsigned needs); /* a selected event, or a member of one, has these */
    bool calls_callbacks;
};

enum {
    SDEI_SERVICES_VERSION = 2,
    SDEI_MOST_KEPT_THREADS = 4096, /* in each process, under SDEI_TOOL_THREADS */
    SDEI_MOST_PATHS = 1 << 14,     /* in each thread's tree of regions */
};

/* Runs inside an increment, whose return address it gets, for a sample that stands for `weight`
 * events. */
typedef void sdei_sampler(void *address, uint64_t weight);

/* The agent defines this. Other libraries' constructors may run before its own, so papi_sde_init()
 * calls it first, and no increment is missed. So it also learns which processes have events. */
__attribute__((visibility("default"))) void sdei_agent_prepare(void);

/* What libsde does for sdetool's agent. All but the first three are signal-safe, if the host's
 * callbacks are. */
struct sdei_services {
    uint32_t version;

    /* Follows the selected events from now on. Those that need it are saved at their removal. */
    void (*select)(const struct sdei_selection *selection);
    /* Each of these may be called once, before anything is counted, and returns false if memory is
     * out. The first samples one event at random in each run of `period`. The second calls `hit`
     * inside the increment that first takes the counter to `total`. */
    bool (*sample)(const char *name, uint64_t period, uint64_t seed, sdei_sampler *take);
    bool (*break_at)(const char *name, int64_t total, void (*hit)(void *address));
    void (*vary_samples)(uint64_t salt);
    /* These leave the values of selected events in the arena: those of callbacks, and the rest. */
    void (*call_callbacks)(bool is_final);
    void (*summarise)(bool is_final);
    /* In a fork's parent: calls them again. If one has changed, the child may count that change
     * too, and so it is never final. */
    void (*recheck_callbacks)(void);
    /* In a fork's child that does not know what its callbacks stood at: never calls them. */
    void (*disown_callbacks)(void);

    void (*open_arena)(void);
    void (*fail)(int error);      /* marks the arena as incomplete */
    bool (*is_own_process)(void); /* false in the child of a vfork, which has its parent's memory */
    /* Saves the variables, and notes that the process is ending; or takes that back. */
    void (*set_finished)(bool is_finished);

    /* For a fork that runs no fork handlers. Its child disowns the callbacks. */
    void (*before_fork)(void), (*in_parent)(void), (*in_child)(void);

    /* A zeroed block, and a copy of a text. Both are NULL if memory is out. */
    void *(*allocate)(enum sdei_block_type type, size_t size);
    const char *(*copy_text)(const char *text);
    void (*add_extra)(struct sdei_block *block);
};
