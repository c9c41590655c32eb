/* The model's <port.h>: descriptors, user events and alerts. */
#ifndef MODEL_PORT_H
#define MODEL_PORT_H

#include <stdint.h>
#include <time.h>

#define PORT_SOURCE_USER 3
#define PORT_SOURCE_FD 4
#define PORT_SOURCE_ALERT 5

#define PORT_ALERT_SET 1
#define PORT_ALERT_UPDATE 2

typedef unsigned int uint_t;
typedef unsigned short ushort_t;

typedef struct {
    int portev_events;
    ushort_t portev_source;
    ushort_t portev_pad;
    uintptr_t portev_object;
    void *portev_user;
} port_event_t;

int port_create(void);
int port_associate(int descriptor, int source, uintptr_t object, int events, void *user);
int port_dissociate(int descriptor, int source, uintptr_t object);
int port_send(int descriptor, int events, void *user);
int port_alert(int descriptor, int flags, int events, void *user);
int port_getn(int descriptor, port_event_t list[], uint_t capacity, uint_t *count,
              struct timespec *timeout);

#endif
