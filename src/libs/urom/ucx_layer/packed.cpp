// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/packed.hpp"

#include <bit>
#include <cstring>

namespace softdpu::ucx_layer {
namespace {

// The digit is the version. The zero lets strncmp stop at the first difference, inside a buffer of unknown length.
constexpr char kHandleMark[8] = "SDPUMH1";
constexpr char kKeyMark[8] = "SDPURK1";

// A key of UCX's is a 64-bit map of memory domains, a byte for the memory type, a length byte and that many bytes for
// each domain in the map, and perhaps the number of a system device and more.
constexpr size_t kKeyHeader = sizeof(uint64_t) + 1;
constexpr uint64_t kOurDomain = uint64_t{1} << 63;
constexpr uint8_t kOurLength = sizeof(kKeyMark) + sizeof(link::Descriptor) + 1;
constexpr uint8_t kUnknownDevice = 0xFF;

void append(std::vector<uint8_t>& to, link::Bytes bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

template <class T>
T load(const uint8_t* from) {
    T value{};
    std::memcpy(&value, from, sizeof(value));
    return value;
}

bool has_mark(const uint8_t* bytes, const char (&mark)[8]) {
    return std::strncmp(reinterpret_cast<const char*>(bytes), mark, sizeof(mark)) == 0;
}

/// Where the parts of UCX's own domains end. Beyond `size` if they do not fit.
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
    std::vector<uint8_t> packed(sizeof(kHandleMark) + sizeof(handle));
    std::memcpy(packed.data(), kHandleMark, sizeof(kHandleMark));
    std::memcpy(packed.data() + sizeof(kHandleMark), &handle, sizeof(handle));
    return packed;
}

std::optional<PackedHandle> unpack_handle(const void* packed) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    if (bytes == nullptr || !has_mark(bytes, kHandleMark)) return std::nullopt;
    return load<PackedHandle>(bytes + sizeof(kHandleMark));
}

std::optional<std::vector<uint8_t>> pack_key(link::Bytes plain, const PackedKey& key) {
    static constexpr uint8_t kNoDomains[kKeyHeader] = {};
    if (plain.empty()) plain = kNoDomains;
    if (plain.size() < kKeyHeader) return std::nullopt;
    const auto domains = load<uint64_t>(plain.data());
    const size_t end = end_of_domains(plain.data(), plain.size());
    if ((domains & kOurDomain) != 0 || end > plain.size()) return std::nullopt;

    std::vector<uint8_t> packed(plain.begin(), plain.begin() + static_cast<ptrdiff_t>(end));
    const uint64_t with_ours = domains | kOurDomain;
    std::memcpy(packed.data(), &with_ours, sizeof(with_ours));
    packed.push_back(kOurLength);
    append(packed, link::bytes_of(kKeyMark));
    append(packed, link::bytes_of(key.remote));
    packed.push_back(key.is_packers_own ? 1 : 0);
    append(packed, plain.subspan(end));
    if (end == plain.size()) packed.push_back(kUnknownDevice);  // In case UCX looks for one after any domain.
    return packed;
}

std::optional<PackedKey> unpack_key(const void* packed) {
    const auto* bytes = static_cast<const uint8_t*>(packed);
    if (bytes == nullptr || (load<uint64_t>(bytes) & kOurDomain) == 0) return std::nullopt;
    const uint8_t* ours = bytes + end_of_domains(bytes, SIZE_MAX);
    if (ours[0] != kOurLength || !has_mark(ours + 1, kKeyMark)) return std::nullopt;
    return PackedKey{load<link::Descriptor>(ours + 1 + sizeof(kKeyMark)), ours[kOurLength] != 0};
}

}  // namespace softdpu::ucx_layer
