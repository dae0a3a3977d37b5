// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/columns.hpp"

#include <algorithm>

#include "services/orchestrator/flow/checks.hpp"

namespace softdpu::flow_server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr size_t kMaxColumns = 64;

/// An enum's -1 is 0xffffffff.
uint64_t largest_of(FieldDescriptor::CppType type) {
    return type == FieldDescriptor::CPPTYPE_UINT64 ? UINT64_MAX
           : type == FieldDescriptor::CPPTYPE_BOOL ? 1
                                                   : UINT32_MAX;
}

}  // namespace

int count_rows(const v1::Addition& addition) {
    if (addition.columns().empty()) return 1;
    const v1::Column& first = addition.columns(0);
    for (const v1::Column& column : addition.columns()) {
        if (column.values_size() == first.values_size()) continue;
        throw_invalid("the column {} has {} values, and {} has {}", quote(column.field()), column.values_size(),
                      quote(first.field()), first.values_size());
    }
    return first.values_size();
}

RowWriter::Place RowWriter::find(const v1::Column& column, Message& request) {
    const std::string name = quote(column.field());
    const std::vector<std::string> path = split(column.field(), ".");
    Message* message = &request;
    for (auto step = path.begin(); step != path.end();) {
        const google::protobuf::Reflection* access = message->GetReflection();
        const FieldDescriptor* field = message->GetDescriptor()->FindFieldByName(*step);
        if (field == nullptr)
            throw_invalid("the column {} is unknown: {} has no {}", name, message->GetTypeName(), quote(*step));
        ++step;
        // Setting it would destroy the rival, into which another column may point.
        if (const auto* choice = field->containing_oneof()) {
            const FieldDescriptor* rival = access->GetOneofFieldDescriptor(*message, choice);
            if (rival != nullptr && rival != field)
                throw_invalid("the column {} cannot be set together with {}", name, rival->name());
        }
        int index = -1;
        if (field->is_repeated()) {
            const int size = access->FieldSize(*message, field);
            const uint64_t number = step != path.end() ? parse_unsigned(*step++).value_or(size) : size;
            if (number >= static_cast<uint64_t>(size))
                throw_invalid("the column {} needs an index into {}, which has {} items", name, field->name(), size);
            index = static_cast<int>(number);
        }
        if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
            message = index < 0 ? access->MutableMessage(message, field)
                                : access->MutableRepeatedMessage(message, field, index);
        } else if (step == path.end() && field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
            return {message, access, field, field->cpp_type(), index, column.values().data()};
        } else {
            break;
        }
    }
    throw_invalid("the column {} is not a number", name);
}

RowWriter::RowWriter(const google::protobuf::RepeatedPtrField<v1::Column>& columns, Message& request) {
    check_count(columns.size(), kMaxColumns, "columns");
    for (const v1::Column& column : columns) {
        const Place place = find(column, request);
        if (std::ranges::any_of(places_, [&](const Place& other) {
                return other.message == place.message && other.field == place.field && other.index == place.index;
            }))
            throw_invalid("the column {} is given twice", quote(column.field()));
        for (const uint64_t value : column.values()) {
            if (value <= largest_of(place.type)) continue;
            throw_invalid("the column {} has {}, and the most is {}", quote(column.field()), value,
                          largest_of(place.type));
        }
        places_.push_back(place);
    }
}

void RowWriter::write(int row) const {
    for (const auto& [message, access, field, type, index, values] : places_) {
        const uint64_t value = values[row];
        // The requests for entries have no other kinds of number, and their lists hold only the last two.
        if (type == FieldDescriptor::CPPTYPE_UINT64) {
            access->SetUInt64(message, field, value);
        } else if (type == FieldDescriptor::CPPTYPE_BOOL) {
            access->SetBool(message, field, value != 0);
        } else if (type == FieldDescriptor::CPPTYPE_ENUM) {
            index < 0 ? access->SetEnumValue(message, field, static_cast<int>(value))
                      : access->SetRepeatedEnumValue(message, field, index, static_cast<int>(value));
        } else {
            index < 0 ? access->SetUInt32(message, field, static_cast<uint32_t>(value))
                      : access->SetRepeatedUInt32(message, field, index, static_cast<uint32_t>(value));
        }
    }
}

}  // namespace softdpu::flow_server
