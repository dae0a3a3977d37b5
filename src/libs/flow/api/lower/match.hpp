// SPDX-License-Identifier: Apache-2.0
// Lowers DOCA's matches.
#pragma once

#include "libs/flow/api/lower/members.hpp"
#include "libs/flow/table/key.hpp"

namespace softdpu::flow {

/// The members that a match and its mask select, with their values.
class MatchTemplate {
public:
    using GeneveOptions = std::span<const doca_flow_parser_geneve_opt_cfg>;

    /// With `literal`, all ones is a plain value and no field is changeable. `known` are the port's Geneve options.
    Status read(const doca_flow_match* match, const doca_flow_match* mask, bool literal, GeneveOptions known);
    /// For an LPM pipe: moves the one changeable address to the end.
    Status take_prefix(const doca_flow_match* match);
    /// For an ACL entry: turns ports into ranges, holds the entry to its pipe's fields, and adds the pipe's constants.
    Status fit_to_acl(const MatchTemplate& pipe, const doca_flow_match* match, const doca_flow_match* mask);
    /// For a control entry. The field leaves the match, which only supplies the value to compare with.
    Status take_condition(const doca_flow_match_condition& condition, const doca_flow_match* match);
    MatchSpec spec() const;

    /// Takes the layout that the pipe's table made from the spec.
    void bind_to(const KeyLayout& layout);
    /// Writes an entry's key.
    Status fill_key(const doca_flow_match* match, uint32_t* key) const;
    /// Writes the key of a packet whose fields are all in `match`.
    void fill_whole_key(const doca_flow_match& match, const KeyLayout& layout, uint32_t* key) const;
    Status find_prefix_length(const doca_flow_match* mask, uint32_t& length) const;
    /// Refuses an entry of another IP version than its pipe.
    Status check_types(const doca_flow_match& match) const;

    /// A field that an entry gives and this pipe does not match, or null.
    const char* find_unmatched(const doca_flow_match& entry) const;
    /// A field that an entry gives and for which this pipe has another constant, or null. An ACL entry
    /// `has_own_types`.
    const char* find_overruled(const doca_flow_match& entry, bool has_own_types) const;
    /// Whether it names a protocol and no field, and so matches every packet.
    bool has_only_types() const;
    bool has_constant_meta() const;

    HeaderTypes types;

private:
    struct Term {
        Member member;
        MatchTerm term;
    };

    void add(const Member& member, const StructView& match, const StructView& mask, bool literal);
    Status read_options(const doca_flow_match& match, const StructView& mask, bool literal, GeneveOptions known);

    std::vector<Term> terms_;
    MatchSpec rest_;
    /// The first field that entries must give, or null. One that is 0 in the pipe may be left out, and is then 0.
    const char* required_ = nullptr;
    std::vector<uint32_t> constants_;
    Loader<doca_flow_match> loader_;
};

}  // namespace softdpu::flow
