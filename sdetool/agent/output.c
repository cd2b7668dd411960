#include "agent/output.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/settings.h"

struct agent_settings settings;
struct writer output;

static const char *stem, *error_file;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local __attribute__((tls_model("initial-exec"))) volatile bool is_locked_here;
static int cancel_state; /* of the lock's holder */

/* A copy, since the program may change its environment. Set-uid programs get NULL. */
static char *
text_setting(const char *name)
{
    const char *value = secure_getenv(name);

    return value ? strdup(value) : NULL;
}

static int64_t
number_setting(const char *name)
{
    const char *value = secure_getenv(name);

    return value ? strtoll(value, NULL, 10) : 0;
}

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

bool
output_start(void)
{
    stem = text_setting(AGENT_FILE_STEM);
    if (!stem)
        return false;
    writer_init(&output, stem, (uint64_t)number_setting(AGENT_RANK),
                (uint64_t)number_setting(AGENT_SIZE));
    error_file = text_setting(AGENT_ERROR_FILE);
    settings = (struct agent_settings){
        .epoch = number_setting(AGENT_EPOCH),
        .interval = number_setting(AGENT_INTERVAL),
        .patterns = list_setting(AGENT_PATTERNS),
        .marks = list_setting(AGENT_MARKS),
        .profile = text_setting(AGENT_PROFILE),
        .defines_all = number_setting(AGENT_DEFINE_ALL),
        .calls_callbacks = !number_setting(AGENT_NO_CALLBACKS),
    };
    return settings.patterns && settings.marks;
}

/* Writing is a cancellation point, where a thread must not die holding the lock. */
void
output_lock(void)
{
    int before;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    is_locked_here = true;
    pthread_mutex_lock(&lock);
    cancel_state = before;
}

void
output_unlock(void)
{
    int before = cancel_state;

    pthread_mutex_unlock(&lock);
    is_locked_here = false;
    pthread_setcancelstate(before, NULL);
}

bool
output_is_locked_here(void)
{
    return is_locked_here;
}

/* The file is the tool's memory, so it has room even when the disk has none. */
void
output_report_error(const char *subject, const char *cause)
{
    char message[ERROR_FILE_SIZE] = "";
    int descriptor = error_file ? open(error_file, O_WRONLY | O_CLOEXEC) : -1;

    snprintf(message, sizeof message, "%.400s: %s", subject, cause);
    if (descriptor < 0 || fcntl(descriptor, F_GET_SEALS) <= 0 || /* the tool's pid was reused */
        write(descriptor, message, sizeof message) < 0)
        dprintf(STDERR_FILENO, "sdetool: %s\n", message);
    if (descriptor >= 0)
        close(descriptor);
}

void
output_flush(void)
{
    static bool has_reported;

    writer_flush(&output);
    if (output.error && !has_reported) {
        has_reported = true;
        output_report_error(output.path, strerror(output.error));
    }
}
