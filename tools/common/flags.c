#include "common/flags.h"

#include "common/program.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    LABEL_SIZE = 64
};

static bool is_positional(const struct flag *flag) {
    return flag->name[0] != '-';
}

static bool is_required(const struct flag *flag) {
    return flag->required || is_positional(flag);
}

static const char *label(const struct flag *flag, char text[LABEL_SIZE]) {
    if (flag->value_name == NULL)
        return flag->name;
    snprintf(text, LABEL_SIZE, "%s %s", flag->name, flag->value_name);
    return text;
}

static void print_help(const char *program, const char *summary, const struct flag *flags) {
    char text[LABEL_SIZE];
    printf("Usage: %s", program);
    for (const struct flag *flag = flags; flag->name != NULL; flag++)
        printf(is_required(flag) ? " %s" : " [%s]", label(flag, text));
    printf("\n\n%s\n\n", summary);
    for (const struct flag *flag = flags; flag->name != NULL; flag++)
        printf("  %-17s %s\n", label(flag, text), flag->help);
    printf("  %-17s %s\n", "--help", "print this help");
}

/* The multiple that a unit such as K, m or GiB stands for, or 0 if it is no unit. */
static double unit_multiple(const char *unit) {
    static const char prefixes[] = "KMG";
    if (*unit == '\0')
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    if (prefix == NULL || (unit[1] != '\0' && strcmp(unit + 1, "iB") != 0))
        return 0;
    return (double)(UINT64_C(1024) << (10 * (prefix - prefixes)));
}

static bool store_number(const struct flag *flag, const char *text) {
    /* strtod alone would also take spaces, signs, hexadecimal, "inf" and "nan". */
    size_t length = strspn(text, flag->number != NULL ? "0123456789.eE-" : "0123456789");
    char *end;
    double value = strtod(text, &end);
    if (length == 0 || end != text + length)
        return false;
    double multiple = flag->bytes != NULL ? unit_multiple(end) : *end == '\0';
    value *= multiple;
    if (multiple == 0 || value < flag->least || value > flag->most)
        return false;
    if (flag->number != NULL)
        *flag->number = value;
    else if (flag->bytes != NULL)
        *flag->bytes = (uint64_t)value;
    else if (flag->whole != NULL)
        *flag->whole = (uint64_t)value;
    return true;
}

static bool store(const char *program, const struct flag *flag, const char *value) {
    if (flag->on != NULL) {
        if (value != NULL)
            return program_complain(program, "%s takes no value", flag->name);
        *flag->on = true;
    } else if (value == NULL || *value == '\0') {
        return program_complain(program, "%s needs a value", flag->name);
    } else if (flag->text != NULL) {
        *flag->text = value;
    } else if (!store_number(flag, value)) {
        return program_complain(program, "%s must be a %snumber from %.15g to %.15g, not '%s'",
                                flag->name, flag->number != NULL ? "" : "whole ", flag->least,
                                flag->most, value);
    }
    return true;
}

static uint64_t bit_of(const struct flag *flags, const struct flag *flag) {
    return UINT64_C(1) << (flag - flags);
}

static bool is_flag(const char *argument) {
    return argument[0] == '-' && !isdigit((unsigned char)argument[1]);
}

/* The flag that `argument` names, or else the first positional argument that is not yet `seen`. */
static const struct flag *find(const struct flag *flags, const char *argument, uint64_t seen) {
    size_t length = strcspn(argument, "=");
    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        if (is_flag(argument)
                ? strlen(flag->name) == length && strncmp(flag->name, argument, length) == 0
                : is_positional(flag) && (seen & bit_of(flags, flag)) == 0)
            return flag;
    }
    return NULL;
}

static bool parse(const char *program, const struct flag *flags, int argc, char **argv) {
    uint64_t seen = 0;
    for (int index = 1; index < argc; index++) {
        const char *value = argv[index];
        const struct flag *flag = find(flags, value, seen);
        if (flag == NULL)
            return program_complain(program, "%s '%s'; see --help",
                                    is_flag(value) ? "unknown flag" : "unexpected argument", value);
        if (flag->once && (seen & bit_of(flags, flag)) != 0)
            return program_complain(program, "%s may be given only once", flag->name);
        if (!is_positional(flag)) {
            value = strchr(value, '=');
            if (value != NULL)
                value++;
            else if (flag->on == NULL && index + 1 < argc &&
                     (!is_flag(argv[index + 1]) || strcmp(argv[index + 1], "-") == 0))
                value = argv[++index];
        }
        if (!store(program, flag, value))
            return false;
        seen |= bit_of(flags, flag);
    }
    for (const struct flag *flag = flags; flag->name != NULL; flag++) {
        if (is_required(flag) && (seen & bit_of(flags, flag)) == 0)
            return program_complain(program, "%s is required; see --help", flag->name);
    }
    return true;
}

void flags_parse(const char *program, const char *summary, const struct flag *flags, int argc,
                 char **argv) {
    for (int index = 1; index < argc; index++) {
        if (strcmp(argv[index], "--help") == 0 || strcmp(argv[index], "-h") == 0) {
            print_help(program, summary, flags);
            exit(program_close_output(program) ? EXIT_SUCCESS : EXIT_FAILURE);
        }
    }
    if (!parse(program, flags, argc, argv))
        exit(EXIT_USAGE);
}
