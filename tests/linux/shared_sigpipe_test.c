/* The code for macOS's F_SETNOSIGPIPE, compiled over a model of that flag. As there, copies of a
 * descriptor share it, because the model keeps it in the open file's O_APPEND. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define F_SETNOSIGPIPE 1
#define F_GETNOSIGPIPE 2

static int model_fcntl(int descriptor, int command, int value) {
    if (command == F_GETNOSIGPIPE)
        return (fcntl(descriptor, F_GETFL) & O_APPEND) != 0;
    errno = EDOM;
    return fcntl(descriptor, F_SETFL, value ? O_APPEND : 0);
}

#undef COUNT_OF
#undef fcntl
#undef shared_write_begin
#undef shared_write_end
#define fcntl model_fcntl
#define shared_write_begin modelled_write_begin
#define shared_write_end modelled_write_end
#include "posix/shared_sigpipe.c" /* NOLINT(bugprone-suspicious-include) */

static bool is_silenced(int descriptor) {
    return model_fcntl(descriptor, F_GETNOSIGPIPE, 0) != 0;
}

TEST(sigpipe_is_off_for_a_shared_pipe_exactly_while_some_write_to_it_lasts) {
    int ends[2], others[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(pipe(others), 0);
    int copy = dup(ends[1]);
    for (size_t first_to_end = 0; first_to_end < 2; first_to_end++) {
        struct shared_write overlapping[2], unrelated;
        shared_write_begin(&overlapping[0], ends[1]);
        shared_write_begin(&overlapping[1], copy);
        shared_write_begin(&unrelated, others[1]);
        shared_write_end(&overlapping[first_to_end]);
        assert_true(is_silenced(ends[1]));
        errno = EPIPE;
        shared_write_end(&overlapping[1 - first_to_end]);
        assert_int_equal(errno, EPIPE);
        assert_false(is_silenced(ends[1]));
        assert_true(is_silenced(others[1]));
        shared_write_end(&unrelated);
        assert_false(is_silenced(others[1]));
    }

    /* The program's own choice stands. */
    struct shared_write single;
    model_fcntl(copy, F_SETNOSIGPIPE, 1);
    shared_write_begin(&single, copy);
    shared_write_end(&single);
    assert_true(is_silenced(copy));
    const int opened[] = {ends[0], ends[1], others[0], others[1], copy};
    for (size_t i = 0; i < COUNT_OF(opened); i++)
        close(opened[i]);
}
