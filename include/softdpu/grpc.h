/* SPDX-License-Identifier: Apache-2.0 */
/* Makes a program manageable by doca_grpc: serves its health check and its destroy call. docs/using/grpc.md is the
 * manual. The pkg-config module is softdpu-grpc. */
#ifndef SOFTDPU_GRPC_H_
#define SOFTDPU_GRPC_H_

#include <stddef.h>
#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct softdpu_grpc_server;

struct softdpu_grpc_config {
    /** HOST[:PORT], as from doca_argp_get_grpc_addr. An IPv6 address with a port stands in brackets. */
    const char* address;
    /** The port for an address that has none. If this is 0, the address must have a port. */
    uint16_t default_port;
    /**
     * Runs on a thread of the server for each destroy call. It should only tell the program to finish. Without it, the
     * process is sent SIGTERM.
     */
    void (*on_destroy)(void* cookie);
    void* cookie;
    /** The program's own services, for the same port. Each is a grpc::Service* that outlives the server. */
    void* const* services;
    size_t service_count;
};

/**
 * Starts a server on threads that block all signals; end it with softdpu_grpc_stop. Call it when the program is ready
 * for work, since health checks succeed from then on. Without TLS or SOFTDPU_GRPC_ALLOWED_PEERS, only the program's
 * user is admitted. INVALID_VALUE for a bad address or setting, or for an address meant for other machines when none
 * would be admitted; IN_USE for a port that is taken; BAD_STATE in a child that was forked while a server ran.
 */
doca_error_t softdpu_grpc_start(const struct softdpu_grpc_config* config, struct softdpu_grpc_server** server);

/**
 * Closes the port, gives calls in progress a second to end, cancels them, and frees the server. Do not call it from
 * `on_destroy`. TIME_OUT if a handler still runs half a second later: the server, the services and the cookie are then
 * still in use, so call it again, or exit. In a forked child it only closes the child's copy of the port.
 */
doca_error_t softdpu_grpc_stop(struct softdpu_grpc_server* server);

SOFTDPU_END_DECLS

#endif
