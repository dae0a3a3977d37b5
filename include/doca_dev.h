/* SPDX-License-Identifier: Apache-2.0 */
/* Devices and representors: list them, ask about them, open them. docs/reference/devices.md names the ones that exist.
 */
#ifndef DOCA_DEV_H_
#define DOCA_DEV_H_

#include <stdint.h>

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_types.h>

SOFTDPU_BEGIN_DECLS

/* Bytes to provide for each answer, with the null byte of those that are text. */
#define DOCA_DEVINFO_PCI_BDF_SIZE 8
#define DOCA_DEVINFO_PCI_ADDR_SIZE 13
#define DOCA_DEVINFO_IBDEV_NAME_SIZE 64
#define DOCA_DEVINFO_IFACE_NAME_SIZE 256
#define DOCA_DEVINFO_VUID_SIZE 128
#define DOCA_DEVINFO_MAC_ADDR_SIZE 6
#define DOCA_DEVINFO_IPV4_ADDR_SIZE 4
#define DOCA_DEVINFO_IPV6_ADDR_SIZE 16
#define DOCA_DEVINFO_REP_PCI_BDF_SIZE DOCA_DEVINFO_PCI_BDF_SIZE
#define DOCA_DEVINFO_REP_PCI_ADDR_SIZE DOCA_DEVINFO_PCI_ADDR_SIZE
#define DOCA_DEVINFO_REP_VUID_SIZE DOCA_DEVINFO_VUID_SIZE

/* ---- Local devices. A doca_devinfo describes one; a doca_dev is one that is open. */

struct doca_devinfo;
struct doca_dev;

/* Reads SOFTDPU_SIDE and SOFTDPU_PROFILE. INVALID_VALUE if any setting is bad. */
DOCA_STABLE doca_error_t doca_devinfo_create_list(struct doca_devinfo*** list, uint32_t* count);
DOCA_STABLE doca_error_t doca_devinfo_destroy_list(struct doca_devinfo** list);

/* Opens are counted and give the same handle. The last close gives IN_USE while an mmap or a context has the device. */
DOCA_STABLE doca_error_t doca_dev_open(struct doca_devinfo* devinfo, struct doca_dev** dev);
DOCA_STABLE doca_error_t doca_dev_close(struct doca_dev* dev);
DOCA_STABLE struct doca_devinfo* doca_dev_as_devinfo(const struct doca_dev* dev);

/* An address reads "0000:03:00.0"; "03:00.0" compares equal to it. */
DOCA_STABLE doca_error_t doca_devinfo_get_pci_addr_str(const struct doca_devinfo* devinfo, char* pci_addr);
DOCA_STABLE doca_error_t doca_devinfo_is_equal_pci_addr(const struct doca_devinfo* devinfo, const char* pci_addr,
                                                        uint8_t* is_equal);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_pci_func_type(const struct doca_devinfo* devinfo,
                                                              enum doca_pci_func_type* type);
/* NOT_SUPPORTED unless the device is a sub-function. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_sf_index(const struct doca_devinfo* devinfo, uint32_t* sf_index);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_vhca_id(const struct doca_devinfo* devinfo, uint16_t* vhca_id);

/* These give INVALID_VALUE when `size` cannot hold the answer. The IP addresses are the loopback ones. */
DOCA_STABLE doca_error_t doca_devinfo_get_ibdev_name(const struct doca_devinfo* devinfo, char* name, uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_get_iface_name(const struct doca_devinfo* devinfo, char* name, uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_get_mac_addr(const struct doca_devinfo* devinfo, uint8_t* address, uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_get_ipv4_addr(const struct doca_devinfo* devinfo, uint8_t* address,
                                                    uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_get_ipv6_addr(const struct doca_devinfo* devinfo, uint8_t* address,
                                                    uint32_t size);

/* The ports are Ethernet, so the LID is 0. The rate is the profile's nominal one, in bits per second. */
DOCA_STABLE doca_error_t doca_devinfo_get_lid(const struct doca_devinfo* devinfo, uint16_t* lid);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_active_rate(const struct doca_devinfo* devinfo, uint64_t* rate);

/* ---- Representors: how the DPU side names the host's functions. */

struct doca_devinfo_rep;
struct doca_dev_rep;

enum doca_devinfo_rep_filter {
    DOCA_DEVINFO_REP_FILTER_ALL = 0,
    DOCA_DEVINFO_REP_FILTER_NET = 2,
    DOCA_DEVINFO_REP_FILTER_EMULATED = 4
};

DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_all_supported(const struct doca_devinfo* devinfo,
                                                                      uint8_t* supported);
DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_net_supported(const struct doca_devinfo* devinfo,
                                                                      uint8_t* supported);
DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_emulated_supported(const struct doca_devinfo* devinfo,
                                                                           uint8_t* supported);

/* NOT_SUPPORTED unless `dev` is a physical function of the DPU side. */
DOCA_STABLE doca_error_t doca_devinfo_rep_create_list(struct doca_dev* dev, int filter, struct doca_devinfo_rep*** list,
                                                      uint32_t* count);
DOCA_STABLE doca_error_t doca_devinfo_rep_destroy_list(struct doca_devinfo_rep** list);

DOCA_STABLE doca_error_t doca_dev_rep_open(struct doca_devinfo_rep* devinfo, struct doca_dev_rep** rep);
DOCA_STABLE doca_error_t doca_dev_rep_close(struct doca_dev_rep* rep);
DOCA_STABLE struct doca_devinfo_rep* doca_dev_rep_as_devinfo(struct doca_dev_rep* rep);

DOCA_STABLE doca_error_t doca_devinfo_rep_get_pci_addr_str(const struct doca_devinfo_rep* devinfo, char* pci_addr);
DOCA_STABLE doca_error_t doca_devinfo_rep_is_equal_pci_addr(const struct doca_devinfo_rep* devinfo,
                                                            const char* pci_addr, uint8_t* is_equal);
DOCA_STABLE doca_error_t doca_devinfo_rep_get_pci_func_type(const struct doca_devinfo_rep* devinfo,
                                                            enum doca_pci_func_type* type);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_vhca_id(const struct doca_devinfo_rep* devinfo, uint16_t* vhca_id);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_iface_name(const struct doca_devinfo_rep* devinfo, char* name,
                                                               uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_rep_get_vuid(const struct doca_devinfo_rep* devinfo, char* vuid, uint32_t size);
DOCA_STABLE doca_error_t doca_devinfo_rep_get_is_hotplug(const struct doca_devinfo_rep* devinfo, uint8_t* is_hotplug);

/* ---- Features that softdpu lacks: the queries answer 0 and the call gives NOT_SUPPORTED. */

DOCA_STABLE doca_error_t doca_devinfo_cap_is_hotplug_manager_supported(const struct doca_devinfo* devinfo,
                                                                       uint8_t* supported);
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_cap_is_notification_moderation_supported(const struct doca_devinfo* devinfo,
                                                                                     uint8_t* supported);
DOCA_EXPERIMENTAL doca_error_t
doca_devinfo_cap_is_accelerate_resource_reclaim_supported(const struct doca_devinfo* devinfo, uint8_t* supported);
DOCA_EXPERIMENTAL doca_error_t doca_dev_accelerate_resource_reclaim(struct doca_dev* dev);

SOFTDPU_END_DECLS

#endif
