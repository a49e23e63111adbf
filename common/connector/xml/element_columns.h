// From the shape of elements to the shape of columns.
//
// An element with only text is a scalar, one with children a struct, and one that repeats a list. The attributes of a
// single element with text stand beside it: <price currency="EUR">5</price> gives price and price_currency.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/record/shape.h"
#include "common/connector/xml/element_stream.h"

namespace sluice::xml {

// In a shape of elements, fields are children and attributes by their keys, and the kinds mean:
inline constexpr record::ValueKind kSeen = record::ValueKind::kObject;
inline constexpr record::ValueKind kHasText = record::ValueKind::kString;
inline constexpr record::ValueKind kRepeats = record::ValueKind::kList;

// An element's text without its indentation. Nothing if it is blank or stands for NULL.
std::optional<std::string_view> ValueOf(const ElementRecord& record, const Element& element,
                                        const ElementOptions& options);

// The field for a child, which is added if it is new.
record::Shape& LearnChild(record::Shape& parent, const ElementName& name);

void LearnRecord(const ElementRecord& record, const ElementOptions& options, const InferenceRules& rules,
                 record::Shape& elements);

// Gives each shape a `source` from 1 on. Returns their paths by those numbers, which unlike them outlast a new bind.
std::vector<std::string> NumberElements(record::Shape& elements);

// The columns of numbered elements. Each has the `source` of its element; one that has none has 0.
record::Shape ColumnsOf(const record::Shape& elements, const Schema& declared, const Option& read);

}  // namespace sluice::xml
