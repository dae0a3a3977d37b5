// SPDX-License-Identifier: Apache-2.0
// Spells out an Addition with columns, one row at a time.
#pragma once

#include <vector>

#include "softdpu_flow_rules.pb.h"

namespace softdpu::flow_server {

/// How many entries it stands for. Throws Error if its columns differ in length.
int count_rows(const v1::Addition& addition);

/// Writes the rows of columns into a request. Both must outlive it.
class RowWriter {
public:
    /// Throws Error unless each column names its own number in the request, and has values that fit that.
    RowWriter(const google::protobuf::RepeatedPtrField<v1::Column>& columns, google::protobuf::Message& request);

    void write(int row) const;

private:
    struct Place {
        google::protobuf::Message* message;
        const google::protobuf::Reflection* access;
        const google::protobuf::FieldDescriptor* field;
        google::protobuf::FieldDescriptor::CppType type;
        /// In a list, or -1.
        int index;
        const uint64_t* values;
    };

    static Place find(const v1::Column& column, google::protobuf::Message& request);

    std::vector<Place> places_;
};

}  // namespace softdpu::flow_server
