// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/settings.hpp"

namespace softdpu::diag {

/// A file to which all the processes of one run add lines. Each line is one write, so nothing waits in memory and a
/// crash loses nothing. A process that finds no other writer first empties the file of an earlier run's lines.
class RunFile {
public:
    /// Each line of an array ends with a comma. In a regular file, a closing bracket replaces the last comma,
    /// since some versions of Perfetto refuse an open array.
    enum class Form { kLines, kJsonArray };

    RunFile(const Setting& setting, Form form) : setting_(setting), form_(form) {}

    /// Opens the file that the setting names, if any, without truncating it.
    Status open();
    bool is_open() const { return !path_.empty(); }
    bool is_same(const RunFile& other) const {
        return is_open() && other.is_open() && is_regular_ && identity_ == other.identity_;
    }
    Status begin_run();
    /// Joins the writers now, so that a run that adds nothing leaves nothing of an earlier one.
    void claim();
    /// Appends a line. The first failure is logged, and nothing is written after it.
    void add(std::string_view line);

private:
    std::string marker() const { return std::string(setting_.variable) + "_BEGUN"; }
    Status fail_unwritable() const;
    bool open_path();
    bool is_still_ours() const;
    bool is_of_earlier_run() const;
    bool join(bool may_empty);
    bool has_closing_bracket() const { return form_ == Form::kJsonArray && is_regular_; }
    bool take_append_lock();
    bool add_under_lock(std::string_view line);
    bool add_to_side_file(std::string_view line);

    const Setting& setting_;
    Form form_;
    std::string path_;
    std::string absolute_path_;
    FileDescriptor file_;
    std::pair<dev_t, ino_t> identity_;
    bool is_regular_ = false;
    bool run_begun_ = false;
    bool joined_ = false;
    bool lock_timed_out_ = false;
    bool failed_ = false;
    pid_t side_file_pid_ = 0;  ///< The process that has created a side file.
};

RunFile& trace_file();
RunFile& findings_file();

}  // namespace softdpu::diag
