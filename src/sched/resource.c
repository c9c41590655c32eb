#include "sched/resource.h"

#include "sched/scheduler.h"

static struct resource *resource_at(struct link *link) {
    return QUERN_CONTAINER_OF(link, struct resource, link);
}

void resource_add(struct resource *resource, const struct resource_type *type,
                  struct scheduler *scheduler) {
    struct resource_list *list = &scheduler->resources;
    resource->type = type;
    resource->scheduler = scheduler;
    atomic_init(&resource->references, 1);
    spin_lock(&list->lock);
    (type->on_tick ? list_prepend : list_append)(&list->all, &resource->link);
    spin_unlock(&list->lock);
}

static void remove_and_free(struct resource *resource) {
    struct resource_list *list = &resource->scheduler->resources;
    spin_lock(&list->lock);
    link_remove(&resource->link);
    spin_unlock(&list->lock);
    if (resource->type->free)
        resource->type->free(resource);
}

void resource_release(struct resource *resource) {
    /* Orders every holder's use before the freeing. */
    if (atomic_fetch_sub_explicit(&resource->references, 1, memory_order_acq_rel) == 1)
        remove_and_free(resource);
}

/* Fails for one whose last reference has just gone. */
static bool try_to_retain(struct resource *resource) {
    size_t count = LOAD_RELAXED(&resource->references);
    while (count != 0 && !atomic_compare_exchange_weak(&resource->references, &count, count + 1))
        continue;
    return count != 0;
}

/* The resource behind `link`, retained; or NULL. */
static struct resource *retain_next(struct resource_list *list, struct link *link,
                                    bool only_ticking) {
    struct resource *next = NULL;
    spin_lock(&list->lock);
    while (!next && (link = link->next) != &list->all &&
           (!only_ticking || resource_at(link)->type->on_tick))
        next = try_to_retain(resource_at(link)) ? resource_at(link) : NULL;
    spin_unlock(&list->lock);
    return next;
}

bool resources_visit(struct scheduler *scheduler, bool only_ticking,
                     bool (*visit)(struct resource *resource, void *context), void *context) {
    struct resource_list *list = &scheduler->resources;
    bool any = false;
    for (struct resource *at = retain_next(list, &list->all, only_ticking), *next; at; at = next) {
        any |= visit(at, context);
        next = retain_next(list, &at->link, only_ticking);
        resource_release(at);
    }
    return any;
}

static bool tell_phase(struct resource *resource, void *phase) {
    if (resource->type->on_phase)
        resource->type->on_phase(resource, *(enum phase *)phase);
    return false;
}

void resources_enter_phase(struct scheduler *scheduler, enum phase phase) {
    resources_visit(scheduler, false, tell_phase, &phase);
}

static bool tick(struct resource *resource, void *elapsed_ns) {
    return resource->type->on_tick(resource, *(uint64_t *)elapsed_ns);
}

bool resources_tick(struct scheduler *scheduler, uint64_t elapsed_ns) {
    return resources_visit(scheduler, true, tick, &elapsed_ns);
}

void resources_free(struct scheduler *scheduler) {
    while (!list_is_empty(&scheduler->resources.all))
        remove_and_free(resource_at(scheduler->resources.all.previous));
}
