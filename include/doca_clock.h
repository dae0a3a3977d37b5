/* SPDX-License-Identifier: Apache-2.0 */
/* The clocks of the host and of the card, alone or as a pair read together. */
#ifndef DOCA_CLOCK_H_
#define DOCA_CLOCK_H_

#include <stdint.h>
#include <time.h>

#include <doca_compat.h>
#include <doca_dev.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

struct doca_clock;

/* The card's clocks are the kernel's CLOCK_MONOTONIC_RAW and CLOCK_REALTIME. There is no DPA timer. */
#define DOCA_CLOCK_NIC_FREE_RUNNING (1 << 0)
#define DOCA_CLOCK_NIC_REAL_TIME (1 << 1)
#define DOCA_CLOCK_NIC_DPA_TIMER (1 << 8)

#define DOCA_CLOCK_HOST_COUNTER_CYCLES (1 << 16)
#define DOCA_CLOCK_HOST_REAL_TIME (1 << 17)
#define DOCA_CLOCK_HOST_MONOTONIC (1 << 18)
#define DOCA_CLOCK_HOST_MONOTONIC_RAW (1 << 19)

/** `counter` for HOST_COUNTER_CYCLES, and `ts` for the others. */
union doca_clock_timespec_t {
    struct timespec ts;
    uint64_t counter;
};

/** Succeeds: every device has DOCA_CLOCK_NIC_FREE_RUNNING. */
DOCA_EXPERIMENTAL doca_error_t doca_clock_cap_nic_free_running_is_supported(const struct doca_devinfo* devinfo);

/** Succeeds: every device has DOCA_CLOCK_NIC_REAL_TIME. */
DOCA_EXPERIMENTAL doca_error_t doca_clock_cap_nic_real_time_is_supported(const struct doca_devinfo* devinfo);

/** Gives NOT_SUPPORTED: no device has DOCA_CLOCK_NIC_DPA_TIMER. */
DOCA_EXPERIMENTAL doca_error_t doca_clock_cap_nic_dpa_timer_is_supported(const struct doca_devinfo* devinfo);

/** Makes a reader of clocks, which the caller destroys before closing `dev`. INVALID_VALUE if `dev` is closed. */
DOCA_EXPERIMENTAL doca_error_t doca_clock_create(const struct doca_dev* dev, struct doca_clock** clock);

/** Frees the reader, and releases its device. */
DOCA_EXPERIMENTAL doca_error_t doca_clock_destroy(struct doca_clock* clock);

/**
 * Reads the clock that `type` names. NOT_SUPPORTED for the DPA timer, or unless `type` is one DOCA_CLOCK_ value.
 * Inferred: the numbers of HOST_REAL_TIME and HOST_MONOTONIC.
 */
DOCA_EXPERIMENTAL doca_error_t doca_clock_get_timestamp(const struct doca_clock* clock, uint64_t type,
                                                        union doca_clock_timespec_t* value);

/**
 * Reads any clock together with one of the card's. The two values were taken at most `margin` apart, in the primary
 * clock's unit: nanoseconds or cycles. NOT_SUPPORTED as for doca_clock_get_timestamp, INVALID_VALUE if `nic_type` is a
 * clock of the host.
 */
DOCA_EXPERIMENTAL doca_error_t doca_clock_get_crosstimestamp(const struct doca_clock* clock, uint64_t primary_type,
                                                             uint64_t nic_type, union doca_clock_timespec_t* primary,
                                                             union doca_clock_timespec_t* nic, uint64_t* margin);

SOFTDPU_END_DECLS

#endif
