// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/packed.hpp"

#include <bit>
#include <cstring>

#include "runtime/base/wire.hpp"

namespace softdpu::ucx_layer {
namespace {

// The digit is the version. The final NUL lets strncmp compare safely with a buffer of unknown length.
constexpr char kHandleMagic[8] = "SDPUMH1";
constexpr char kKeyMagic[8] = "SDPURK2";

// A packed UCX key holds a 64-bit map of memory domains and a byte for the memory type. Each domain in the map adds a
// length byte and that many bytes. A system device number and other fields may follow.
constexpr size_t kKeyHeader = sizeof(uint64_t) + 1;
constexpr uint64_t kOurDomain = uint64_t{1} << 63;
constexpr uint8_t kUnknownDevice = 0xFF;

/// The layer's domain. A route may not fit in one, so it only locates a NetDescriptor behind all that UCX reads.
struct KeySection {
    char magic[sizeof(kKeyMagic)];
    uint16_t offset;
    uint16_t size;
};

constexpr link::NetDescriptor::Kind kKeyDescriptor{4, "a UCX remote key"};

template <class T>
T load(const uint8_t* from) {
    T value{};
    std::memcpy(&value, from, sizeof(value));
    return value;
}

bool has_magic(const uint8_t* bytes, const char (&magic)[8]) {
    return std::strncmp(reinterpret_cast<const char*>(bytes), magic, sizeof(magic)) == 0;
}

/// The offset at which the sections of UCX's own domains end. It exceeds `size` if the key is truncated.
size_t end_of_domains(const uint8_t* key, size_t size) {
    size_t end = kKeyHeader;
    for (int left = std::popcount(load<uint64_t>(key) & ~kOurDomain); left > 0; --left) {
        if (end >= size) return end + 1;
        end += 1 + key[end];
    }
    return end;
}

}  // namespace

std::vector<uint8_t> pack_handle(const PackedHandle& handle) {
    std::vector<uint8_t> packed;
    packed.reserve(sizeof(kHandleMagic) + sizeof(handle));
    WireWriter(packed).put(kHandleMagic).put(handle);
    return packed;
}

std::optional<PackedHandle> unpack_handle(const void* packed) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    if (bytes == nullptr || !has_magic(bytes, kHandleMagic)) return std::nullopt;
    return load<PackedHandle>(bytes + sizeof(kHandleMagic));
}

std::optional<std::vector<uint8_t>> pack_key(link::Bytes native, const PackedKey& key) {
    static constexpr uint8_t kNoDomains[kKeyHeader] = {};
    if (native.empty()) native = kNoDomains;
    if (native.size() < kKeyHeader) return std::nullopt;
    const auto domains = load<uint64_t>(native.data());
    const size_t end = end_of_domains(native.data(), native.size());
    if ((domains & kOurDomain) != 0 || end > native.size()) return std::nullopt;

    std::vector<uint8_t> payload;
    payload.reserve(sizeof(key.remote) + sizeof(Bounds));
    WireWriter(payload).put(key.remote);
    if (key.in_packer) WireWriter(payload).put(*key.in_packer);
    const std::vector<uint8_t> descriptor = link::NetDescriptor::encode(kKeyDescriptor, payload, key.route);
    // UCX may expect a device number after any domain.
    const link::Bytes trailer = end < native.size() ? native.subspan(end) : link::Bytes(&kUnknownDevice, 1);
    KeySection section{{},
                       static_cast<uint16_t>(end + 1 + sizeof(KeySection) + trailer.size()),
                       static_cast<uint16_t>(descriptor.size())};
    std::memcpy(section.magic, kKeyMagic, sizeof(kKeyMagic));

    std::vector<uint8_t> packed(native.begin(), native.begin() + static_cast<ptrdiff_t>(end));
    const uint64_t with_ours = domains | kOurDomain;
    std::memcpy(packed.data(), &with_ours, sizeof(with_ours));
    WireWriter(packed)
        .put(uint8_t{sizeof(section)})
        .put(section)
        .put_raw(as_text(trailer))
        .put_raw(as_text(descriptor));
    return packed;
}

bool has_layer_section(const void* packed) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    if (bytes == nullptr || (load<uint64_t>(bytes) & kOurDomain) == 0) return false;
    const uint8_t* ours = bytes + end_of_domains(bytes, SIZE_MAX);
    return ours[0] >= sizeof(KeySection) && std::memcmp(ours + 1, kKeyMagic, sizeof(kKeyMagic) - 2) == 0;
}

ucs_status_t unpack_key(const void* packed, PackedKey& key) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    const uint8_t* ours = bytes + end_of_domains(bytes, SIZE_MAX) + 1;
    if (!has_magic(ours, kKeyMagic)) return ucs_fail(UCS_ERR_UNSUPPORTED, "the key is from another version of softdpu");
    const auto section = load<KeySection>(ours);
    link::NetDescriptor descriptor;
    SOFTDPU_UCS_TRY(ucs_status_of(descriptor.decode(kKeyDescriptor, {bytes + section.offset, section.size})));
    WireReader reader(as_text(descriptor.payload));
    key.remote = reader.get<link::ExportDescriptor>();
    if (!reader.empty()) key.in_packer = reader.get<Bounds>();
    key.route = descriptor.route;
    return UCS_OK;
}

}  // namespace softdpu::ucx_layer
