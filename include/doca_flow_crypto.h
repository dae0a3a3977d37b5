/* SPDX-License-Identifier: Apache-2.0 */
/* IPsec and PSP in Flow's rules, with AES-GCM. docs/reference/flow-crypto.md is the manual. */
#ifndef DOCA_FLOW_CRYPTO_H_
#define DOCA_FLOW_CRYPTO_H_

#include <doca_compat.h>
#include <doca_error.h>
#include <doca_flow_net.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_crypto_psp_spi_key_bulk;
struct doca_flow_port;

/** The `crypto_id` with which PSP decrypts, by the keys that the port has generated. */
#define DOCA_FLOW_PSP_DECRYPTION_ID UINT32_MAX

enum doca_flow_crypto_action_type {
    DOCA_FLOW_CRYPTO_ACTION_NONE,
    DOCA_FLOW_CRYPTO_ACTION_ENCRYPT,
    DOCA_FLOW_CRYPTO_ACTION_DECRYPT
};

enum doca_flow_crypto_resource_type {
    DOCA_FLOW_CRYPTO_RESOURCE_NONE,
    DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA,
    DOCA_FLOW_CRYPTO_RESOURCE_PSP
};

/** Encrypts in the domain SECURE_EGRESS, or decrypts in SECURE_INGRESS. The packet keeps its headers and its length. */
struct doca_flow_crypto_action {
    enum doca_flow_crypto_action_type action_type;
    enum doca_flow_crypto_resource_type resource_type;
    struct {
        bool sn_en; /**< Numbers the packets, or checks them for replays. */
    } ipsec_sa;
    uint32_t crypto_id; /**< A shared resource. All ones in a pipe leaves it to entries. */
};

enum doca_flow_crypto_encap_action_type {
    DOCA_FLOW_CRYPTO_REFORMAT_NONE,
    DOCA_FLOW_CRYPTO_REFORMAT_ENCAP,
    DOCA_FLOW_CRYPTO_REFORMAT_DECAP
};

enum doca_flow_crypto_encap_net_type {
    DOCA_FLOW_CRYPTO_HEADER_NONE,
    DOCA_FLOW_CRYPTO_HEADER_ESP_TUNNEL,
    DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_IPV4,
    DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_IPV6,
    DOCA_FLOW_CRYPTO_HEADER_UDP_ESP_OVER_IPV4,
    DOCA_FLOW_CRYPTO_HEADER_UDP_ESP_OVER_IPV6,
    DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_LAN, /**< Not supported. */
    DOCA_FLOW_CRYPTO_HEADER_PSP_TUNNEL,
    DOCA_FLOW_CRYPTO_HEADER_PSP_OVER_IPV4,
    DOCA_FLOW_CRYPTO_HEADER_PSP_OVER_IPV6,
    DOCA_FLOW_CRYPTO_HEADER_NON_ESP_MARKER
};

/**
 * Adds or removes the header and the trailer of ESP or PSP. `encap_data` is the bytes to add, or for the decap of a
 * tunnel the new Ethernet header. All zeros or all ones in a pipe leave them to entries.
 */
struct doca_flow_crypto_encap_action {
    enum doca_flow_crypto_encap_action_type action_type;
    enum doca_flow_crypto_encap_net_type net_type;
    uint16_t icv_size;
    uint16_t data_size;
    uint8_t encap_data[DOCA_FLOW_CRYPTO_HEADER_LEN_MAX];
};

struct doca_flow_crypto {
    bool has_crypto_encap;
    struct doca_flow_crypto_encap_action crypto_encap;
    struct doca_flow_crypto_action crypto;
};

/** The values of `ipsec_syndrome` and `psp_syndrome`. */
enum doca_flow_crypto_syndrome {
    DOCA_FLOW_CRYPTO_SYNDROME_OK,
    DOCA_FLOW_CRYPTO_SYNDROME_ICV_FAIL,
    DOCA_FLOW_CRYPTO_SYNDROME_BAD_TRAILER
};

/* ---- Keys and associations */

enum doca_flow_crypto_key_type { DOCA_FLOW_CRYPTO_KEY_128, DOCA_FLOW_CRYPTO_KEY_256 };

struct doca_flow_crypto_key_cfg {
    enum doca_flow_crypto_key_type key_type;
    uint32_t* key; /**< Its 16 or 32 bytes, in order. They are copied. */
};

struct doca_flow_resource_psp_cfg {
    struct doca_flow_crypto_key_cfg key_cfg;
};

enum doca_flow_crypto_icv_len {
    DOCA_FLOW_CRYPTO_ICV_LENGTH_8,
    DOCA_FLOW_CRYPTO_ICV_LENGTH_12,
    DOCA_FLOW_CRYPTO_ICV_LENGTH_16
};

enum doca_flow_crypto_sn_offload_type { DOCA_FLOW_CRYPTO_SN_OFFLOAD_INC, DOCA_FLOW_CRYPTO_SN_OFFLOAD_AR };

enum doca_flow_crypto_replay_win_size {
    DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_32,
    DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_64,
    DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_128,
    DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_256
};

struct doca_flow_resource_ipsec_sa_cfg {
    struct doca_flow_crypto_key_cfg key_cfg;
    uint32_t salt;        /**< Its bytes in memory begin the nonce. */
    uint64_t implicit_iv; /**< Has no effect: IVs count up from a random start. */
    enum doca_flow_crypto_icv_len icv_len;
    enum doca_flow_crypto_sn_offload_type sn_offload_type; /**< Has no effect: the action says which. */
    enum doca_flow_crypto_replay_win_size win_size;
    bool esn_en;
    uint64_t sn_initial;         /**< The first number to send or to accept. 0 counts as 1. */
    uint32_t lifetime_threshold; /**< From this number on, `ipsec_ar_syndrome` is 2 (inferred). 0 is never. */
};

/**
 * Tells a security association of the port the sequence number that the program has reached, for actions without
 * `sn_en`. They need it only for the high half of extended numbers. INVALID_VALUE for an id that is not configured.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_port_crypto_ipsec_update_sn(struct doca_flow_port* port, uint32_t id,
                                                                     uint64_t number);

/** Does the same for an association of the library. BAD_STATE unless Flow is initialised in system mode. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_ipsec_update_sn(uint32_t id, uint64_t number);

/** Only checks the port, since sequence numbers are always current. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_ipsec_resource_handle(struct doca_flow_port* port, uint64_t quota_us,
                                                                      uint32_t most);

/* ---- The keys that a PSP receiver hands out */

/**
 * Makes room for `count` pairs of an SPI and a key, by which peers encrypt for the port. Free it with
 * doca_flow_crypto_psp_spi_key_bulk_free. One thread at a time may use it. INVALID_VALUE for a count outside 1 to
 * 2^24 - 1.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_spi_key_bulk_alloc(struct doca_flow_port* port,
                                                                       enum doca_flow_crypto_key_type type,
                                                                       uint32_t count,
                                                                       struct doca_flow_crypto_psp_spi_key_bulk** bulk);

/** Fills the bulk with new pairs. FULL past 2^24 - 1 pairs since the last rotation. */
DOCA_EXPERIMENTAL doca_error_t
doca_flow_crypto_psp_spi_key_bulk_generate(struct doca_flow_crypto_psp_spi_key_bulk* bulk);

/** Gives a pair's SPI in the CPU's byte order, and its key of 16 or 32 bytes. INVALID_VALUE if `index` has none. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_spi_key_bulk_get(struct doca_flow_crypto_psp_spi_key_bulk* bulk,
                                                                     uint32_t index, uint32_t* spi, uint32_t* key);

/** Erases one pair from the bulk. The port still decrypts by it. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_spi_key_wipe(struct doca_flow_crypto_psp_spi_key_bulk* bulk,
                                                                 uint32_t index);

/** Erases all pairs from the bulk. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_spi_key_bulk_clear(struct doca_flow_crypto_psp_spi_key_bulk* bulk);

/** Erases and frees the bulk, also after its port has stopped. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_spi_key_bulk_free(struct doca_flow_crypto_psp_spi_key_bulk* bulk);

/** Begins a new generation of keys, and ends those from before the last rotation. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_crypto_psp_master_key_rotate(struct doca_flow_port* port);

SOFTDPU_END_DECLS

#endif
