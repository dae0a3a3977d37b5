// SPDX-License-Identifier: Apache-2.0
// The JSON that --json writes and --baseline reads.
#pragma once

#include <map>

#include "tools/flow_dpa_perf/report.hpp"

namespace softdpu::dpa_perf {

/// Bytes of the command line that are not UTF-8 become U+FFFD.
std::string make_record(std::span<char* const> command_line, const Devices& devices, std::span<const PerfResult> runs);

/// The results of an earlier run, read from its record.
class Baseline {
public:
    /// Throws kBadInput unless --json wrote the file.
    explicit Baseline(const std::string& path);

    /// Prints the change from the recorded run that is most like this one, and warns of what differs.
    void compare(const Devices& devices, const PerfResult& run) const;

private:
    /// Each value as text, by its name.
    using ValueMap = std::map<std::string, std::string>;
    struct Point {
        ValueMap parameters;
        double kops;
    };

    ValueMap machine_;
    ValueMap device_;
    std::vector<Point> points_;
};

}  // namespace softdpu::dpa_perf
