/* SPDX-License-Identifier: Apache-2.0 */
/* Devices and representors: list them, ask about them, open them. docs/reference/devices.md names them. */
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

/**
 * Lists the devices that SOFTDPU_SIDE and SOFTDPU_PROFILE select. Free the array with doca_devinfo_destroy_list.
 * INVALID_VALUE if any SOFTDPU_ setting is bad.
 */
DOCA_STABLE doca_error_t doca_devinfo_create_list(struct doca_devinfo*** list, uint32_t* count);

/** Frees an array from doca_devinfo_create_list. Devices that were opened from it stay open. */
DOCA_STABLE doca_error_t doca_devinfo_destroy_list(struct doca_devinfo** list);

/** Opens a device. Opens are counted and give the same handle; match each with a doca_dev_close. */
DOCA_STABLE doca_error_t doca_dev_open(struct doca_devinfo* devinfo, struct doca_dev** dev);

/**
 * Undoes one open; closing null succeeds. The last close gives IN_USE while an mmap, a context or a clock has the
 * device. INVALID_VALUE if it is closed already.
 */
DOCA_STABLE doca_error_t doca_dev_close(struct doca_dev* dev);

/** Gives the description of an open device, which the caller does not free. */
DOCA_STABLE struct doca_devinfo* doca_dev_as_devinfo(const struct doca_dev* dev);

/** Writes the address, as in "0000:03:00.0", to `pci_addr`, which has DOCA_DEVINFO_PCI_ADDR_SIZE bytes. */
DOCA_STABLE doca_error_t doca_devinfo_get_pci_addr_str(const struct doca_devinfo* devinfo, char* pci_addr);

/**
 * Gives 1 if the device has this address, written "0000:03:00.0" or "03:00.0", else 0. A sub-function has its parent's
 * address. INVALID_VALUE if the text is no PCI address.
 */
DOCA_STABLE doca_error_t doca_devinfo_is_equal_pci_addr(const struct doca_devinfo* devinfo, const char* pci_addr,
                                                        uint8_t* is_equal);

/** Says whether the device is a physical function or a sub-function. softdpu has no virtual functions. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_pci_func_type(const struct doca_devinfo* devinfo,
                                                              enum doca_pci_func_type* type);

/** Gives the number of a sub-function, such as the 2 of aux/2. NOT_SUPPORTED for any other device. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_sf_index(const struct doca_devinfo* devinfo, uint32_t* sf_index);

/** Gives the number that identifies the function on its card. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_vhca_id(const struct doca_devinfo* devinfo, uint16_t* vhca_id);

/** Copies the InfiniBand name, such as "mlx5_0". INVALID_VALUE if `size` cannot hold it and its null byte. */
DOCA_STABLE doca_error_t doca_devinfo_get_ibdev_name(const struct doca_devinfo* devinfo, char* name, uint32_t size);

/** Copies the interface name, such as "p0"; Linux has no such interface. INVALID_VALUE if `size` is too small. */
DOCA_STABLE doca_error_t doca_devinfo_get_iface_name(const struct doca_devinfo* devinfo, char* name, uint32_t size);

/** Copies the 6 bytes of the MAC address, a locally administered one. INVALID_VALUE if `size` is less. */
DOCA_STABLE doca_error_t doca_devinfo_get_mac_addr(const struct doca_devinfo* devinfo, uint8_t* address, uint32_t size);

/** Copies the 4 bytes of the IPv4 address, which is always 127.0.0.1. INVALID_VALUE if `size` is less. */
DOCA_STABLE doca_error_t doca_devinfo_get_ipv4_addr(const struct doca_devinfo* devinfo, uint8_t* address,
                                                    uint32_t size);

/** Copies the 16 bytes of the IPv6 address, which is always ::1. INVALID_VALUE if `size` is less. */
DOCA_STABLE doca_error_t doca_devinfo_get_ipv6_addr(const struct doca_devinfo* devinfo, uint8_t* address,
                                                    uint32_t size);

/** Gives 0: the ports are Ethernet, and have no InfiniBand LID. */
DOCA_STABLE doca_error_t doca_devinfo_get_lid(const struct doca_devinfo* devinfo, uint16_t* lid);

/** Gives the profile's nominal port rate, in bits per second. Nothing is throttled to it. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_get_active_rate(const struct doca_devinfo* devinfo, uint64_t* rate);

/* ---- Representors: how the DPU side names the host's functions. */

struct doca_devinfo_rep;
struct doca_dev_rep;

/** Which representors to list. ALL and NET give the same ones. */
enum doca_devinfo_rep_filter {
    DOCA_DEVINFO_REP_FILTER_ALL = 0,
    DOCA_DEVINFO_REP_FILTER_NET = 2,
    DOCA_DEVINFO_REP_FILTER_EMULATED = 4
};

/** Gives 1 if the device has representors, as a BlueField's physical functions on the DPU side do, else 0. */
DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_all_supported(const struct doca_devinfo* devinfo,
                                                                      uint8_t* supported);

/** Gives 1 if the device has network representors, else 0. All of softdpu's are of that kind. */
DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_net_supported(const struct doca_devinfo* devinfo,
                                                                      uint8_t* supported);

/** Gives 0: there are no emulated devices. */
DOCA_STABLE doca_error_t doca_devinfo_rep_cap_is_filter_emulated_supported(const struct doca_devinfo* devinfo,
                                                                           uint8_t* supported);

/**
 * Lists the representors of an open device. `filter` is a doca_devinfo_rep_filter. Free the array with
 * doca_devinfo_rep_destroy_list. NOT_SUPPORTED for the filter EMULATED, or unless `dev` is a BlueField's physical
 * function on the DPU side. INVALID_VALUE for an unknown filter or a closed device.
 */
DOCA_STABLE doca_error_t doca_devinfo_rep_create_list(struct doca_dev* dev, int filter, struct doca_devinfo_rep*** list,
                                                      uint32_t* count);

/** Frees an array from doca_devinfo_rep_create_list. Representors that were opened from it stay open. */
DOCA_STABLE doca_error_t doca_devinfo_rep_destroy_list(struct doca_devinfo_rep** list);

/** Opens a representor. Opens are counted and give the same handle; match each with a doca_dev_rep_close. */
DOCA_STABLE doca_error_t doca_dev_rep_open(struct doca_devinfo_rep* devinfo, struct doca_dev_rep** rep);

/**
 * Undoes one open. The last close gives IN_USE while a context has the representor. INVALID_VALUE if it is closed
 * already.
 */
DOCA_STABLE doca_error_t doca_dev_rep_close(struct doca_dev_rep* rep);

/** Gives the description of an open representor, which the caller does not free. */
DOCA_STABLE struct doca_devinfo_rep* doca_dev_rep_as_devinfo(struct doca_dev_rep* rep);

/** Writes the host function's address to `pci_addr`, which has DOCA_DEVINFO_REP_PCI_ADDR_SIZE bytes. */
DOCA_STABLE doca_error_t doca_devinfo_rep_get_pci_addr_str(const struct doca_devinfo_rep* devinfo, char* pci_addr);

/**
 * Gives 1 if the host function has this address, written "0000:b1:00.0" or "b1:00.0", else 0. INVALID_VALUE if the text
 * is no PCI address.
 */
DOCA_STABLE doca_error_t doca_devinfo_rep_is_equal_pci_addr(const struct doca_devinfo_rep* devinfo,
                                                            const char* pci_addr, uint8_t* is_equal);

/** Gives the type of the host function, which is always a physical function. */
DOCA_STABLE doca_error_t doca_devinfo_rep_get_pci_func_type(const struct doca_devinfo_rep* devinfo,
                                                            enum doca_pci_func_type* type);

/** Gives the number that identifies the host function on its card. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_vhca_id(const struct doca_devinfo_rep* devinfo, uint16_t* vhca_id);

/** Gives the controller that has the function: 1 for the host, and 0 for the DPU, which has the sub-functions. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_host_index(const struct doca_devinfo_rep* devinfo, uint32_t* index);

/** Gives the number of the physical function whose switch has the representor: the 1 of pf1vf2. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_pf_index(const struct doca_devinfo_rep* devinfo, uint32_t* index);

/** Gives the number of a virtual function: the 2 of pf1vf2. NOT_SUPPORTED for any other representor. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_vf_index(const struct doca_devinfo_rep* devinfo, uint32_t* index);

/** Gives the number of a sub-function: the 3 of pf0sf3. NOT_SUPPORTED for any other representor. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_sf_index(const struct doca_devinfo_rep* devinfo, uint32_t* index);

/** Copies the representor's interface name, such as "pf0hpf". INVALID_VALUE if `size` is too small. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_rep_get_iface_name(const struct doca_devinfo_rep* devinfo, char* name,
                                                               uint32_t size);

/** Copies the host function's vendor unique identifier, as text. INVALID_VALUE if `size` is too small. */
DOCA_STABLE doca_error_t doca_devinfo_rep_get_vuid(const struct doca_devinfo_rep* devinfo, char* vuid, uint32_t size);

/** Gives 0: no function is hot-plugged. */
DOCA_STABLE doca_error_t doca_devinfo_rep_get_is_hotplug(const struct doca_devinfo_rep* devinfo, uint8_t* is_hotplug);

/* ---- Features that softdpu lacks. */

/** Gives 0: no device can hot-plug functions. */
DOCA_STABLE doca_error_t doca_devinfo_cap_is_hotplug_manager_supported(const struct doca_devinfo* devinfo,
                                                                       uint8_t* supported);

/** Gives 0: notifications cannot be moderated. */
DOCA_EXPERIMENTAL doca_error_t doca_devinfo_cap_is_notification_moderation_supported(const struct doca_devinfo* devinfo,
                                                                                     uint8_t* supported);

/** Gives 0: no device can speed up the reclaim of resources. */
DOCA_EXPERIMENTAL doca_error_t
doca_devinfo_cap_is_accelerate_resource_reclaim_supported(const struct doca_devinfo* devinfo, uint8_t* supported);

/** Gives NOT_SUPPORTED: there is no firmware that could reclaim resources. */
DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t doca_dev_accelerate_resource_reclaim(struct doca_dev* dev);

SOFTDPU_END_DECLS

#endif
