/* SPDX-License-Identifier: Apache-2.0 */
/* What NVIDIA's bundled DPDK has beyond the system's. The flags of doca-dpdk-bridge include this in front of every
 * source file where they define DOCA_BUNDLE_DPDK_FOUND, so it must include nothing itself. */
#ifndef SOFTDPU_DPDK_BUNDLE_H_
#define SOFTDPU_DPDK_BUNDLE_H_

/** The length in bytes, with options, of the header that a `struct rte_tcp_hdr*` points to. */
#define rte_tcp_hdr_len(header) (((header)->data_off >> 2) & 0x3c)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"

/** The first 16 bytes of a PSP header. Its last two members are big-endian, and its bits are for a little-endian CPU.
 */
struct __attribute__((packed)) rte_psp_base_hdr {
    unsigned char nexthdr, hdrextlen;
    union {
        unsigned char res_cryptofst;
        struct {
            unsigned char crypto_off : 6, rsrv0 : 2;
        };
    };
    union {
        unsigned char s_d_ver_v_1;
        struct {
            unsigned char rsrv1 : 1, v : 1, ver : 4, d : 1, s : 1;
        };
    };
    __UINT32_TYPE__ spi;
    __UINT64_TYPE__ iv;
};

#pragma GCC diagnostic pop

#endif
