// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "runtime/base/mutex.hpp"
#include "runtime/device/device.hpp"

namespace softdpu {

/// The devices that a process sees: one side of a host with its DPU, under one profile. Never destroyed.
class Node {
public:
    /// The node that the settings describe now. Equal settings give the same node. Checks all the settings.
    static Status current(Node*& node);
    static Node& current_or_throw();

    Node(Side side, Profile profile);

    Side side() const { return side_; }

    const Profile& profile() const { return profile_; }
    std::deque<Device>& devices() { return devices_; }
    std::deque<Representor>& representors() { return representors_; }
    /// Those that the device lists.
    std::vector<Representor*> representors_of(const Device& device);
    /// The node that has this one's profile, and shows both sides.
    Node& both_sides() { return of(Side::kAny, profile_); }

    /// Compares an address that a user typed with `function`'s. Programs search by comparing with each function in
    /// turn and report a bare "not found", so this warns, once, when the node has no such address at all.
    Status matches(const Device& function, std::string_view text, uint8_t& equal);
    Status matches(const Representor& function, std::string_view text, uint8_t& equal);

    /// Begins a new search, in which `matches` warns again.
    void reset_warnings();

private:
    static Node& of(Side side, const Profile& profile);
    template <class T>
    Status match(const T& function, const std::deque<T>& all, std::string_view kind, std::string_view text,
                 uint8_t& equal);
    bool is_first_warning(const std::string& key);

    Side side_;
    Profile profile_;
    std::deque<Device> devices_;
    std::deque<Representor> representors_;
    static constinit inline ProcessMutex mutex_;
    std::set<std::string> warned_;
};

}  // namespace softdpu
