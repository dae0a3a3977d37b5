/* SPDX-License-Identifier: Apache-2.0 */
/* The DOCA 2.0 spellings that ODOS uses, and what programs written for pDOCA rely on. See docs/using/odos.md. */
#ifndef SOFTDPU_LEGACY_H_
#define SOFTDPU_LEGACY_H_

#include <doca_comm_channel.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_log.h>

SOFTDPU_BEGIN_DECLS

/** A PCI address without its domain. */
struct doca_pci_bdf {
    __extension__ union {
        uint16_t raw;
        __extension__ struct {
            uint16_t function : 3;
            uint16_t device : 5;
            uint16_t bus : 8;
        };
    };
};

/**
 * DOCA 2.0's doca_devinfo_create_list. It lists physical functions only, because ODOS gives up on a DPU device that has
 * no representors. Free the list with doca_devinfo_list_destroy.
 */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_list_create(struct doca_devinfo*** list, uint32_t* count);

/** DOCA 2.0's name for doca_devinfo_destroy_list. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_list_destroy(struct doca_devinfo** list);

/** Gets the device's PCI bus, device and function. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_pci_addr(const struct doca_devinfo* devinfo, struct doca_pci_bdf* bdf);

#define DOCA_DEV_REP_FILTER_ALL DOCA_DEVINFO_REP_FILTER_ALL
#define DOCA_DEV_REP_FILTER_NET DOCA_DEVINFO_REP_FILTER_NET

/** DOCA 2.0's name for doca_devinfo_rep_cap_is_filter_all_supported. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_is_list_all_supported(const struct doca_devinfo* devinfo,
                                                                          uint8_t* supported);

/** DOCA 2.0's name for doca_devinfo_rep_create_list. Free the list with doca_devinfo_rep_list_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_list_create(struct doca_dev* dev, int filter,
                                                            struct doca_devinfo_rep*** list, uint32_t* count);

/** DOCA 2.0's name for doca_devinfo_rep_destroy_list. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_list_destroy(struct doca_devinfo_rep** list);

/** Gets the PCI bus, device and function of the function that the representor stands for. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_pci_addr(const struct doca_devinfo_rep* devinfo,
                                                             struct doca_pci_bdf* bdf);

enum doca_dma_job_types { DOCA_DMA_JOB_MEMCPY = 1 };

/**
 * Gives SUCCESS if the device can copy, and otherwise NOT_SUPPORTED. `job_type` is ignored, since DMA has one kind of
 * job and the caller's header may number it differently.
 */
DOCA_EXPERIMENTAL doca_error_t doca_dma_job_get_supported(struct doca_devinfo* devinfo,
                                                          enum doca_dma_job_types job_type);

/** DOCA 2.0's name for doca_log_level_set_global_lower_limit. It adds no back end. */
DOCA_EXPERIMENTAL doca_error_t doca_log_global_level_set(uint32_t level);

/**
 * Opens the first representor of the endpoint's device, and sets it on the endpoint. It stays open until the process
 * ends. BAD_STATE if the endpoint has no device, listens or is connected; NOT_SUPPORTED if the device has no
 * representor.
 */
DOCA_EXPERIMENTAL doca_error_t softdpu_comm_channel_ep_set_own_device_rep(struct doca_comm_channel_ep_t* ep);

/*
 * The pkg-config module `pdoca` defines SOFTDPU_PDOCA. pDOCA lists representors for every device and never reads a
 * representor's handle, so a program written for it may pass an uninitialised one.
 */
#ifdef SOFTDPU_PDOCA
#define doca_devinfo_create_list doca_devinfo_list_create
#define doca_comm_channel_ep_set_device_rep(ep, rep) ((void)sizeof(rep), softdpu_comm_channel_ep_set_own_device_rep(ep))
#endif

SOFTDPU_END_DECLS

#endif
