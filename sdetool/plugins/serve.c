/* `sdetool serve`. One thread does everything: it samples, and lets libmicrohttpd work between. */
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/target_options.h"
#include "model/fold.h"
#include "show/prometheus.h"
#include "util/fail.h"
#include "util/memory.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT "9653"
#define SHORTEST_REST (10 * NANOSECONDS_PER_MILLISECOND)

enum {
    OPTION_LISTEN = 0x100,
    LEAST_REST =
        20, /* between two samples for requests, in units of the time that the first took */
    MOST_CONNECTIONS = 64,
    REQUEST_BYTES = 16 * 1024,
    PATIENCE_SECONDS = 10, /* for a request to arrive, and for each part of an answer to leave */
};

struct server {
    struct target target;
    const char *address;
    struct list clients;       /* oldest first */
    struct MHD_Response *page; /* the last, which requests share until `next_page` */
    int64_t next_page;
};

struct client {
    int socket;
    int64_t deadline; /* for its request, or NO_DEADLINE once that has come */
};

static int listener;

static error_t
parse_option(int key, char *argument, struct argp_state *state)
{
    struct server *server = state->input;

    if (key != OPTION_LISTEN)
        return target_parse_option(key, argument, state, &server->target);
    server->address = argument;
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"listen", OPTION_LISTEN, "ADDRESS:PORT", 0,
             "Where to listen (default " DEFAULT_HOST ":" DEFAULT_PORT "). Port 0 picks a free one",
             0},
            {"event", 'e', "GLOB", 0, "Serve only these events. May be repeated", 0},
            {"interval", 'I', "TIME", 0, "Sample this often between requests (default 1s)", 0},
            NO_CALLBACKS_OPTION,
            PID_OPTION,
            PUBLISHED_OPTION,
            {0},
        },
    .parser = parse_option,
    .args_doc = "-p PID[,PID]\n--published DIR\n-- COMMAND [ARGUMENT...]",
    .doc = "Serve events to Prometheus at /metrics, until the processes end or Ctrl-C.\v"
           "Example:\n  sdetool serve --listen 127.0.0.1:9653 --published /dev/shm/job",
};

/* "HOST:PORT", "[IPV6]:PORT", or for loopback ":PORT" or "PORT". */
static struct addrinfo *
resolve(const char *address)
{
    char *text = must(strdup(address)), *colon = strrchr(text, ':'), *end;
    const char *port = colon ? colon + 1 : text,
               *host = colon && colon > text ? text : DEFAULT_HOST;
    struct addrinfo *found;

    if (strtoul(port, &end, 10) > UINT16_MAX || *port < '0' || *port > '9' || *end)
        fail(EXIT_USAGE, "--listen needs ADDRESS:PORT, as in 127.0.0.1:9653, not '%s'", address);
    if (colon)
        *colon = '\0';
    if (colon && *host == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        host++;
    }

    int cause = getaddrinfo(
        host, port, &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM},
        &found);

    if (cause)
        fail(EXIT_USAGE, "cannot listen on '%s': %s", address, gai_strerror(cause));
    free(text);
    return found;
}

/* The witnesses of a command are forks of ours, and must not keep the port if we are killed. */
static void
close_listener(void)
{
    close(listener);
}

static void
open_listener(const char *address)
{
    struct addrinfo *found = resolve(address);

    listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0)
        fail(EXIT_USAGE, "cannot listen on '%s': %s%s", address, strerror(errno),
             errno == EADDRINUSE
                 ? ". Choose another port with --listen, or 0 for a free one. For a "
                   "parallel job, put the launcher after --"
                 : "");
    freeaddrinfo(found);
    pthread_atfork(NULL, NULL, close_listener);
}

static void
announce(void)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    warning(address.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics"
                                          : "serving http://%s:%s/metrics",
            host, port);
}

/* However many requests come, the processes are read for only a small part of the time. A short
 * rest is waited out, so that the answer is new. */
static struct MHD_Response *
obtain_page(struct server *server)
{
    struct session *session = &server->target.session;
    struct timespec until = as_timespec(server->next_page);
    char *text;
    size_t size;

    if (server->next_page - monotonic_now() > SHORTEST_REST)
        return server->page;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);

    int64_t start = monotonic_now();
    FILE *output = must(open_memstream(&text, &size));

    target_sample(&server->target);

    int64_t rest = LEAST_REST * (monotonic_now() - start);

    prometheus_print(&session->run, UINT64_MAX, output);
    fclose(output);
    if (server->page)
        MHD_destroy_response(server->page);
    server->page = must(MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(server->page, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(server->page, MHD_HTTP_HEADER_CONNECTION, "close");
    server->next_page = start + (rest > SHORTEST_REST ? rest : SHORTEST_REST);
    return server->page;
}

static enum MHD_Result
refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_PERSISTENT));

    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_GET);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");

    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

/* It answers as soon as the headers are there, so a body is never read. */
static enum MHD_Result
answer(void *server, struct MHD_Connection *connection, const char *path, const char *method,
       const char *version, const char *body,
       size_t *body_size, /* NOLINT(readability-non-const-parameter): libmicrohttpd's type */
       void **request)
{
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    (void)version, (void)body, (void)body_size, (void)request;
    client->deadline = NO_DEADLINE;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
    if (strcmp(path, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "The events are at /metrics.\n");
    return MHD_queue_response(connection, MHD_HTTP_OK, obtain_page(server));
}

static void
note_connection(void *user, struct MHD_Connection *connection, void **context,
                enum MHD_ConnectionNotificationCode code)
{
    struct server *server = user;
    struct client *client = *context;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        list_remove(&server->clients, client);
        free(client);
        return;
    }
    *context = client = new_zeroed(1, sizeof *client);
    client->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client->deadline = monotonic_now() + PATIENCE_SECONDS * NANOSECONDS_PER_SECOND;
    list_add(&server->clients, client);
}

/* libmicrohttpd's own timeout is only for silence, and a request may come a byte at a time. When
 * the server is full, the oldest clients make room, so that slow ones cannot keep Prometheus out.
 * Returns whether it has dropped any. */
static bool
drop_slow_clients(const struct server *server)
{
    bool has_dropped = false;

    FOR_EACH(const struct client, client, &server->clients)
        if (monotonic_now() > client->deadline ||
            client_index + MOST_CONNECTIONS < server->clients.count)
            has_dropped |= shutdown(client->socket, SHUT_RDWR) == 0;
    return has_dropped;
}

static int64_t
next_work(struct MHD_Daemon *daemon)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    if (MHD_get_timeout(daemon, &milliseconds) != MHD_YES)
        return NO_DEADLINE;
    return monotonic_now() +
           (int64_t)(milliseconds < 1000 ? milliseconds : 1000) * NANOSECONDS_PER_MILLISECOND;
}

static bool
serve(struct server *server)
{
    struct target *target = &server->target;
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, 2U * MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)PATIENCE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, server, MHD_OPTION_END);
    struct interruption work = {
        {daemon ? MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd : -1, POLLIN, 0},
        NO_DEADLINE};

    if (daemon)
        announce();
    else
        warning("cannot start the server: %s", strerror(errno));
    while ((daemon || target->session.command) && target_wait(target, &work) != TARGET_ENDED) {
        run_fold_gone(&target->session.run);
        if (daemon) {
            bool was_crowded = server->clients.count > MOST_CONNECTIONS;

            /* A full server listens again only in the run after the one that made room. */
            MHD_run(daemon);
            work.time = drop_slow_clients(server) || was_crowded
                            ? monotonic_now() + NANOSECONDS_PER_MILLISECOND
                            : next_work(daemon);
        }
    }
    if (daemon)
        MHD_stop_daemon(daemon);
    if (server->page)
        MHD_destroy_response(server->page);
    list_clear(&server->clients, NULL);
    return daemon;
}

int
plugin_main(int argc, char **argv)
{
    struct server server = {
        {.session = {.request.interval = NANOSECONDS_PER_SECOND, .defines_all = true}},
        .address = DEFAULT_HOST ":" DEFAULT_PORT};
    struct session *session = &server.target.session;
    bool is_successful = false;

    options_parse(&parser, argc, argv, &server);
    session->rank = rank_detect();
    if (!session->request.events.count)
        options_add_event(&session->request.events, "*");
    open_listener(server.address);
    if (target_start(&server.target)) {
        is_successful = serve(&server);
        target_explain(&server.target, session->request.events.count);
    }
    return target_close(&server.target, is_successful);
}
