/* Command lines, read from a table that also writes the help. */
#ifndef TOOLS_COMMON_FLAGS_H
#define TOOLS_COMMON_FLAGS_H

#include <stdbool.h>
#include <stdint.h>

/** One flag or positional argument. Set exactly one of the targets; it keeps its value unless the
 *  command line gives another. */
struct flag {
    const char *name;       /**< `--name` for a flag, or `NAME` for a positional argument. */
    const char *value_name; /**< What the help calls a flag's value; NULL for a switch. */
    const char *help;
    bool required; /**< Positional arguments always are. */
    bool once;     /**< Refuse a second value, which would otherwise replace the first. */

    bool *on;          /**< A switch. */
    const char **text; /**< Any text but the empty one. */
    uint64_t *whole;   /**< A whole number. */
    uint64_t *bytes;   /**< A whole number, which may end in K, M or G (powers of 1024). */
    double *number;    /**< A number that may have a fraction. */
    double least;      /**< The smallest number allowed. */
    double most;       /**< The largest number allowed. */
};

/** Reads the command line by @p flags, which has at most 64 entries and then a zeroed one. It takes
 *  `--name VALUE` and `--name=VALUE`. For `--help` it prints the usage with @p summary and exits
 *  with 0; for a mistake it prints one line and exits with 2. */
void flags_parse(const char *program, const char *summary, const struct flag *flags, int argc,
                 char **argv);

#endif
