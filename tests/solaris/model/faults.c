/* Seeded faults. Whether the nth call of a kind meets its fault depends on the seed alone. */
#include "internal.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    DEFAULT_PERIOD = 32
};

/* All relaxed, so that they order nothing and hide no race from a sanitizer. */
static struct {
    atomic_uint period;
    atomic_size_t calls, injected;
} faults[FAULT_COUNT];

static uint64_t seed;
static _Thread_local bool spared;

static uint64_t number_from_environment(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

__attribute__((constructor)) static void set_up(void) {
    seed = number_from_environment("QUERN_TEST_SEED", 1);
    model_set_all_faults(
        (unsigned)number_from_environment("QUERN_MODEL_FAULT_PERIOD", DEFAULT_PERIOD));
}

static uint64_t scramble(uint64_t bits) {
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return bits >> 16;
}

bool fault_strikes(enum model_fault fault) {
    unsigned period = atomic_load_explicit(&faults[fault].period, memory_order_relaxed);
    if (period == 0 || spared)
        return false;
    uint64_t call = atomic_fetch_add_explicit(&faults[fault].calls, 1, memory_order_relaxed);
    if (scramble(scramble(seed * FAULT_COUNT + fault) + call) % period != 0)
        return false;
    atomic_fetch_add_explicit(&faults[fault].injected, 1, memory_order_relaxed);
    return true;
}

void model_set_fault(enum model_fault fault, unsigned period) {
    atomic_store_explicit(&faults[fault].period, period, memory_order_relaxed);
}

void model_set_all_faults(unsigned period) {
    for (enum model_fault fault = 0; fault < FAULT_COUNT; fault++)
        model_set_fault(fault, period);
}

void model_spare_this_thread(bool spare) {
    spared = spare;
}

size_t model_faults_injected(enum model_fault fault) {
    return atomic_load_explicit(&faults[fault].injected, memory_order_relaxed);
}
