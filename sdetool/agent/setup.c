#include "agent/setup.h"

#include <link.h>
#include <sde.h>
#include <stdlib.h>

#include "protocol/settings.h"

struct agent_settings settings;
const struct sdei_services *services;
_Atomic unsigned selected_needs;

int64_t
number_setting(const char *name)
{
    const char *value = secure_getenv(name);

    return value ? strtoll(value, NULL, 10) : 0;
}

/* A copy, since the program may change its environment. */
static char **
list_setting(const char *name)
{
    const char *value = secure_getenv(name);
    size_t size = value ? strlen(value) + 1 : 1, most = size / 2 + 1;
    char **items = calloc(1, most * sizeof *items + size);
    char *rest;

    if (items && value) {
        char *text = memcpy(items + most, value, size);

        for (size_t i = 0; (items[i] = strtok_r(i ? NULL : text, LIST_SEPARATOR, &rest)); i++)
            continue;
    }
    return items;
}

static const struct sdei_root *
root_among_notes(const char *notes, size_t size, size_t alignment)
{
    for (size_t start = 0; start + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + start);
        size_t field = (start + sizeof *note + note->n_namesz + alignment - 1) & -alignment;

        if (note->n_type == SDEI_NOTE_TYPE && note->n_namesz == sizeof SDEI_NOTE_NAME &&
            !strcmp((const char *)(note + 1), SDEI_NOTE_NAME))
            return (const void *)(notes + field + *(const int32_t *)(const void *)(notes + field));
        start = (field + note->n_descsz + alignment - 1) & -alignment;
    }
    return NULL;
}

/* The program may have a copy of libsde built in. The one that counts is the one whose functions
 * everybody gets. */
static int
find_root(struct dl_phdr_info *object, size_t size, void *result)
{
    const struct sdei_root *root = NULL;
    bool is_in_use = false;

    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;

        is_in_use |=
            segment->p_type == PT_LOAD && (uintptr_t)papi_sde_init - start < segment->p_memsz;
        if (segment->p_type == PT_NOTE && !root)
            root = root_among_notes((const char *)start, segment->p_memsz,
                                    segment->p_align == 8 ? 8 : 4);
    }
    if (root && root->services->version == SDEI_SERVICES_VERSION)
        *(const struct sdei_root **)result = root;
    return root && is_in_use;
}

const struct sdei_services *
find_services(void)
{
    const struct sdei_root *root = NULL;

    if (secure_getenv(SDEI_TOOL_FOLDER)) /* a set-uid program gets NULL too */
        dl_iterate_phdr(find_root, &root);
    return root ? root->services : NULL;
}

struct sde_threshold
threshold_of(const char *setting)
{
    char *equals;
    int64_t every = strtoll(setting, &equals, 10);

    return (struct sde_threshold){equals + (*equals == '='), every};
}

bool
setup_agent(void)
{
    const struct sdei_services *found = find_services();

    if (!found)
        return false;
    settings = (struct agent_settings){
        .epoch = number_setting(AGENT_EPOCH),
        .interval = number_setting(AGENT_INTERVAL),
        .patterns = list_setting(AGENT_PATTERNS),
        .marks = list_setting(AGENT_MARKS),
        .calls_callbacks = !number_setting(AGENT_NO_CALLBACKS),
    };
    if (settings.patterns && settings.marks)
        services = found;
    return services;
}
