// The rows of PostgreSQL's binary COPY, to and from columns.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/data/column_builder.h"

namespace sluice::postgres {

// The signature, the flags and an empty extension; and the field count that ends the rows.
inline constexpr std::string_view kCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer = "\377\377";

// Each field is of the type that its builder's type is loaded as, or a narrower integer.
void DecodeRow(std::string_view row, std::span<ColumnBuilder> columns, std::span<RowErrors> errors);

// Replaces `bytes`.
void EncodeRows(const Batch& batch, std::string& bytes);

}  // namespace sluice::postgres
