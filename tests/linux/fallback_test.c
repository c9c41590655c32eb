/* What a container may deny: system calls, locked memory and capabilities. */
#include "child.h"
#include "connection.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void skip_without_both_backends(void) {
    if (strcmp(quern_backend_name(0), "io_uring") != 0 || !quern_backend_name(1))
        skip();
}

struct denial {
    unsigned call;
    unsigned error;
};

/* Denies one system call to this process, as a container's filter does. */
static void deny(const struct denial *denial) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, denial->call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | denial->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        child_skip();
}

static void check_runtime_works(void) {
    check_round_trip(new_connection(pool()));
    assert_transfers(start_read(new_probe(), pattern_file(pool(), KIB), KIB, 0), KIB);
    assert_int_equal(harness_end(NULL), 0);
}

static void check_fell_back(void) {
    assert_string_equal(quern_runtime_backend(runtime()), "epoll");
    const char *reason = quern_runtime_fallback_reason(runtime());
    assert_true(reason && strstr(reason, "io_uring"));
}

static void start_without_io_uring(void *denial) {
    deny(denial);
    unsetenv("QUERN_BACKEND");
    check_fell_back();
    check_runtime_works();
}

TEST(where_io_uring_is_denied_the_default_is_epoll_with_the_reason) {
    skip_without_both_backends();
    struct denial denials[] = {{SYS_io_uring_setup, EPERM},
                               {SYS_io_uring_setup, ENOSYS},
                               {SYS_io_uring_setup, ENOMEM},
                               {SYS_io_uring_enter, EPERM}};
    for (size_t i = 0; i < COUNT_OF(denials); i++)
        assert_true(child_succeeds(start_without_io_uring, &denials[i]));
}

static void insist_on_io_uring(void *argument) {
    (void)argument;
    deny(&(struct denial){SYS_io_uring_setup, EPERM});
    char text[256] = "";
    quern_config config = {.error_text = text, .error_text_size = sizeof text};
    quern_runtime *created;
    setenv("QUERN_BACKEND", "io_uring", 1);
    assert_status(try_start_runtime(config, &created), QUERN_EPERM);
    assert_non_null(strstr(text, "io_uring"));
    unsetenv("QUERN_BACKEND");
    config.backend = "io_uring";
    assert_status(try_start_runtime(config, &created), QUERN_EPERM);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(a_named_backend_never_falls_back) {
    skip_without_both_backends();
    assert_true(child_succeeds(insist_on_io_uring, NULL));
}

static void give_up_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    if (syscall(SYS_capset, &header, none) != 0)
        child_skip();
}

static void start_with_little_locked_memory(void *bytes) {
    /* The limit does not bind a process that has CAP_IPC_LOCK. */
    give_up_capabilities();
    struct rlimit limit = {*(rlim_t *)bytes, *(rlim_t *)bytes};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        child_skip();
    unsetenv("QUERN_BACKEND");
    start_runtime((quern_config){.workers = 8});
    if (strcmp(quern_runtime_backend(runtime()), "io_uring") != 0)
        check_fell_back();
    for (int i = 0; i < 10; i++)
        hold_thread(pool(), BLOCKING);
    check_runtime_works();
}

TEST(a_runtime_works_under_any_limit_of_locked_memory) {
    skip_without_both_backends();
    rlim_t limits[] = {0, 16 * KIB, 64 * KIB};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        assert_true(child_succeeds(start_with_little_locked_memory, &limits[i]));
}

static void listen_on_privileged_port(void *argument) {
    (void)argument;
    give_up_capabilities();
    quern_address address = address_of(NULL);
    address.port = 1;
    /* Containers often open the low ports to everyone. */
    if (os_listen(&address) != OS_NO_SOCKET || errno != EACCES)
        child_skip();
    quern_handle *listener;
    assert_status(quern_listen(pool(), &address, NULL, &listener), QUERN_EACCES);
    assert_int_equal(harness_end(NULL), 0);
}

TEST(a_privileged_port_is_refused) {
    assert_true(child_succeeds(listen_on_privileged_port, NULL));
}
