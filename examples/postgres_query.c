/* postgres_query CONNINFO SQL VALUE...: runs SQL once for each VALUE, which is its $1, on up to 32
 * connections at once. It prints the rows in the order of the values, with tabs between fields.
 * The first failure cancels the rest, and then it prints only the cause and exits with 1.
 *
 * Each connection has a fiber, which waits wherever libpq would block. libpq may close or replace
 * its socket in any call, so each wait asks for the socket anew, and lets go of it as it ends. */
#include <quern.h>

#include <libpq-fe.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONNECTIONS = 32
};

static const char *conninfo, *sql;
static char **values;
static size_t count;
static PGresult **results;
static atomic_size_t taken;
static atomic_flag has_problem = ATOMIC_FLAG_INIT;
static char problem[1024];

static int fail(const char *text) {
    if (!atomic_flag_test_and_set(&has_problem))
        snprintf(problem, sizeof problem, "%.*s", (int)strcspn(text, "\n"), text);
    return QUERN_EIO;
}

static int wait_for(const PGconn *connection, unsigned events) {
    quern_op op = {0};
    return QUERN_AWAIT(quern_wait_ready, &op, quern_current_executor(), PQsocket(connection),
                       events);
}

static int finish_connecting(PGconn *connection) {
    if (PQstatus(connection) == CONNECTION_BAD)
        return fail(PQerrorMessage(connection));
    for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;) {
        int status =
            wait_for(connection, step == PGRES_POLLING_READING ? QUERN_READABLE : QUERN_WRITABLE);
        if (status < 0)
            return status;
        if ((step = PQconnectPoll(connection)) == PGRES_POLLING_FAILED)
            return fail(PQerrorMessage(connection));
    }
    return PQsetnonblocking(connection, 1) == 0 ? 0 : fail(PQerrorMessage(connection));
}

/* Sends what libpq holds, and receives until PQgetResult() would not block. */
static int wait_for_result(PGconn *connection) {
    for (int unsent; (unsent = PQflush(connection)) != 0 || PQisBusy(connection);) {
        if (unsent < 0)
            return fail(PQerrorMessage(connection));
        int status = wait_for(connection, QUERN_READABLE | (unsent ? QUERN_WRITABLE : 0));
        if (status < 0)
            return status;
        if (!PQconsumeInput(connection))
            return fail(PQerrorMessage(connection));
    }
    return 0;
}

static int query(PGconn *connection, const char *value, PGresult **rows) {
    if (!PQsendQueryParams(connection, sql, 1, NULL, &value, NULL, NULL, 0))
        return fail(PQerrorMessage(connection));
    int status;
    for (PGresult *result;
         (status = wait_for_result(connection)) == 0 && (result = PQgetResult(connection));) {
        PQclear(*rows);
        *rows = result;
        ExecStatusType outcome = PQresultStatus(result);
        if (outcome == PGRES_FATAL_ERROR)
            return fail(PQresultErrorMessage(result));
        if (outcome != PGRES_TUPLES_OK && outcome != PGRES_COMMAND_OK)
            return fail("the statement is empty, or a COPY");
    }
    return status;
}

static int work(void *unused) {
    (void)unused;
    /* libpq blocks while it looks up a host's name, unless CONNINFO has `hostaddr` too. */
    PGconn *connection = PQconnectStart(conninfo);
    int status = quern_scope_enter(&(quern_scope_config){.timeout_ns = 60 * QUERN_SECOND});
    if (status == 0) {
        status = finish_connecting(connection);
        quern_scope_leave();
    }
    for (size_t i; status == 0 && (i = atomic_fetch_add(&taken, 1)) < count;)
        status = query(connection, values[i], &results[i]);
    PQfinish(connection);
    return status;
}

/* Ctrl+C cancels this fiber, and so all the others. */
static int run(void *unused) {
    (void)unused;
    int status = quern_scope_enter(&(quern_scope_config){.cancel_on_failure = true});
    for (size_t i = 0; status == 0 && i < count && i < MOST_CONNECTIONS; i++)
        status = quern_fiber_spawn(NULL, NULL, work, NULL, NULL);
    return status < 0 ? status : quern_scope_leave();
}

static void print(const PGresult *rows) {
    for (int row = 0; row < PQntuples(rows); row++)
        for (int field = 0; field < PQnfields(rows); field++)
            printf("%s%c", PQgetvalue(rows, row, field), field + 1 < PQnfields(rows) ? '\t' : '\n');
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("postgres_query: usage: postgres_query CONNINFO SQL VALUE...\n", stderr);
        return 2;
    }
    conninfo = argv[1];
    sql = argv[2];
    values = argv + 3;
    count = (size_t)argc - 3;
    results = calloc(count, sizeof(PGresult *));
    int status = results ? quern_main(NULL, run, NULL) : QUERN_ENOMEM;
    for (size_t i = 0; results && i < count; i++) {
        if (status == 0)
            print(results[i]);
        PQclear(results[i]);
    }
    free(results);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = fail("cannot write to standard output");
    if (status < 0)
        fprintf(stderr, "postgres_query: %s\n", *problem ? problem : quern_strerror(status));
    return status < 0;
}
