// SPDX-License-Identifier: Apache-2.0
#include <doca_version.h>
#include <fmt/format.h>

#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

std::string selftest_core(Fixture& fixture) {
    expect(std::string_view(doca_version_runtime()) == doca_version(), "libdoca_common is of another version");

    doca_buf* first = fixture.buffer({1, 2, 3, 4}, 3);
    doca_buf* second = fixture.buffer({5, 6}, 0);
    uint32_t length = 0;
    check(doca_buf_chain_list(first, second));
    check(doca_buf_get_list_len(first, &length));
    check(doca_buf_unchain_list(first, second));
    expect(length == 2 && Fixture::data_of(first) == std::vector<uint8_t>{1, 2, 3}, "a buffer list is wrong");
    expect(doca_pe_progress(fixture.engine) == 0, "an empty progress engine reports work");

    char address[DOCA_DEVINFO_PCI_ADDR_SIZE];
    check(doca_devinfo_get_pci_addr_str(doca_dev_as_devinfo(fixture.device), address));
    return fmt::format("DOCA {}, device {}", doca_version_runtime(), address);
}

}  // namespace softdpu::tool
