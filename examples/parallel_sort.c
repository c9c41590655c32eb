/* Sorts generated numbers with a stable merge sort, whose halves and merges are joins.
 *
 * A parallel loop generates the numbers, and a reduction makes a digest that depends on their
 * order. SHORT_RUN is where a simpler algorithm is faster; it has no part in sharing the work. */
#include "common/flags.h"
#include "common/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHORT_RUN = 16,
    SHORT_MERGE = 2048
};

static quern_executor *pool;
static uint64_t distinct = UINT32_MAX;

struct merge {
    const uint32_t *left, *right;
    size_t left_count, right_count;
    uint32_t *output;
};

static void merge_in_turn(struct merge merge) {
    const uint32_t *left_end = merge.left + merge.left_count;
    const uint32_t *right_end = merge.right + merge.right_count;
    while (merge.left < left_end && merge.right < right_end) {
        bool right_is_less = *merge.right < *merge.left;
        *merge.output++ = right_is_less ? *merge.right : *merge.left;
        merge.right += right_is_less;
        merge.left += !right_is_less;
    }
    while (merge.left < left_end)
        *merge.output++ = *merge.left++;
    while (merge.right < right_end)
        *merge.output++ = *merge.right++;
}

/* How many of the first `count` numbers of the output come from the left. */
static size_t share_of_left(const struct merge *merge, size_t count) {
    size_t low = count > merge->right_count ? count - merge->right_count : 0;
    size_t high = count < merge->left_count ? count : merge->left_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (merge->right[count - middle - 1] < merge->left[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void merge_runs(void *argument) {
    const struct merge *whole = argument;
    size_t half = (whole->left_count + whole->right_count) / 2;
    if (half <= SHORT_MERGE / 2) {
        merge_in_turn(*whole);
        return;
    }
    size_t left = share_of_left(whole, half), right = half - left;
    struct merge low = {whole->left, whole->right, left, right, whole->output};
    struct merge high = {whole->left + left, whole->right + right, whole->left_count - left,
                         whole->right_count - right, whole->output + half};
    quern_parallel_join(pool, merge_runs, &low, merge_runs, &high);
}

/* Both arrays hold the same numbers at first. In the end `output` has them in order. */
struct sort {
    uint32_t *output, *spare;
    size_t count;
};

static void sort_by_insertion(uint32_t *numbers, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t number = numbers[i];
        size_t place = i;
        for (; place > 0 && number < numbers[place - 1]; place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
}

static void sort_run(void *argument) {
    const struct sort *sort = argument;
    if (sort->count <= SHORT_RUN) {
        sort_by_insertion(sort->output, sort->count);
        return;
    }
    if (program_is_interrupted())
        return;

    size_t half = sort->count / 2;
    struct sort left = {sort->spare, sort->output, half};
    struct sort right = {sort->spare + half, sort->output + half, sort->count - half};
    quern_parallel_join(pool, sort_run, &left, sort_run, &right);

    merge_runs(&(struct merge){left.output, right.output, left.count, right.count, sort->output});
}

static int generate(size_t begin, size_t end, void *context) {
    const struct sort *sort = context;
    for (size_t i = begin; i < end; i++) {
        uint64_t bits = ((uint64_t)i + 1) * UINT64_C(0x9E3779B97F4A7C15);
        bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
        sort->output[i] = sort->spare[i] = (uint32_t)((bits >> 32) % distinct);
    }
    return program_is_interrupted() ? QUERN_ECANCELED : 0;
}

/* The numbers as the digits of one number in base 31, modulo 2^64. */
struct digest {
    uint64_t value, scale;
};

static void init_digest(void *value, void *context) {
    (void)context;
    *(struct digest *)value = (struct digest){0, 1};
}

static int fold_digest(void *value, size_t begin, size_t end, void *numbers) {
    struct digest *digest = value;
    for (size_t i = begin; i < end; i++) {
        digest->value = digest->value * 31 + ((const uint32_t *)numbers)[i];
        digest->scale *= 31;
    }
    return program_is_interrupted() ? QUERN_ECANCELED : 0;
}

static void combine_digests(void *left, void *right, void *context) {
    (void)context;
    struct digest *first = left, *second = right;
    first->value = first->value * second->scale + second->value;
    first->scale *= second->scale;
}

static int sort_and_report(struct sort *sort) {
    int status = quern_parallel_for_sync(pool, sort->count, generate, sort);
    if (status < 0)
        return status;
    uint64_t start_ns = quern_now();
    sort_run(sort);
    double elapsed_ms = (double)(quern_now() - start_ns) / (double)QUERN_MILLISECOND;

    quern_reducer reducer = {sizeof(struct digest), init_digest, fold_digest, combine_digests};
    struct digest digest = {0, 1};
    status = quern_parallel_reduce_sync(pool, sort->count, &reducer, sort->output, &digest);

    if (status == 0)
        printf("sorted %" PRIu64 " numbers in %.1f ms; digest %" PRIu64 "\n", (uint64_t)sort->count,
               elapsed_ms, digest.value);
    return status;
}

int main(int argc, char **argv) {
    uint64_t count = 10000000;
    const struct flag flags[] = {
        {"--count", "N", "how many numbers (default 10000000)", .whole = &count, .most = 1e9},
        {"--distinct", "N", "make each less than N", .whole = &distinct, .least = 1,
         .most = UINT32_MAX},
        {0}};
    flags_parse("parallel_sort", "Sorts generated numbers on every CPU.", flags, argc, argv);
    quern_runtime *runtime = program_start("parallel_sort", NULL);
    pool = quern_pool(runtime);

    uint32_t *memory = calloc(2 * (size_t)count + 1, sizeof *memory);
    int status = QUERN_ENOMEM;
    if (memory)
        status = sort_and_report(&(struct sort){memory, memory + count, (size_t)count});
    free(memory);
    if (status < 0)
        program_fail("%s", quern_strerror(status));
    quern_runtime_stop(runtime);
    int exit_status = program_finish();
    return program_close_output("parallel_sort") ? exit_status : 1;
}
