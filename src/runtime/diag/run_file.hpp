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
    /// The lines of an array end with a comma. A regular file is kept closed by a bracket in place of the last one,
    /// since some versions of Perfetto refuse an open array.
    enum class Form { kLines, kJsonArray };

    RunFile(const Setting& setting, Form form) : setting_(setting), form_(form) {}

    /// Opens the file that the setting names, if any, and leaves what it holds.
    Status open();
    bool is_open() const { return !path_.empty(); }
    bool is_same(const RunFile& other) const {
        return is_open() && other.is_open() && is_regular_ && identity_ == other.identity_;
    }
    Status begin_run();
    /// Joins the writers now, so that a run that adds nothing leaves nothing of an earlier one.
    void claim();
    /// After the first failure, which it logs, it writes no more.
    void add(std::string_view line);

private:
    std::string marker() const { return std::string(setting_.variable) + "_BEGUN"; }
    Status fail_unwritable() const;
    bool open_path();
    bool is_still_ours() const;
    bool is_of_earlier_run() const;
    bool join(bool may_empty);
    bool is_kept_closed() const { return form_ == Form::kJsonArray && is_regular_; }
    bool await_turn();
    bool add_in_turn(std::string_view line);
    bool add_aside(std::string_view line);

    const Setting& setting_;
    Form form_;
    std::string path_;
    std::string absolute_path_;
    FileDescriptor file_;
    std::pair<dev_t, ino_t> identity_;
    bool is_regular_ = false;
    bool run_begun_ = false;
    bool joined_ = false;
    bool held_up_ = false;
    bool failed_ = false;
    pid_t aside_pid_ = 0;  ///< The process that has begun a file beside this one.
};

RunFile& trace_file();
RunFile& findings_file();

}  // namespace softdpu::diag
