// From documents straight into columns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/connector/batch_reader.h"
#include "common/connector/mongo/shape.h"
#include "common/data/column_builder.h"

namespace sluice::mongo {

// What a reader found out, as the hint of a SchemaOutgrown.
struct Lesson {
  Shape shape;
  bool grouping_failed = false;  // The server met values that it does not aggregate as we do.
  bool shape_grew = false;

  static auto Fields(auto& self) { return std::tie(self.shape, self.grouping_failed, self.shape_grew); }
};

// For one thread.
class DocumentDecoder {
 public:
  // `known` is resolved, and `fields` are those of its fields that are wanted.
  DocumentDecoder(Lesson known, std::span<const uint32_t> fields);
  DocumentDecoder(const DocumentDecoder&) = delete;
  DocumentDecoder& operator=(const DocumentDecoder&) = delete;

  // Throws SchemaOutgrown if the document calls for wider types or more columns.
  void Add(View document);
  bool full() const;
  // The rows so far; it starts again.
  DecodedBatch Finish();

 private:
  void Append(Shape& shape, View value, ColumnBuilder& builder);
  void AppendStruct(Shape& shape, View document, ColumnBuilder& builder);
  // For a value that its column cannot hold.
  void Refuse(const Shape& shape, View value);
  [[noreturn]] void Outgrow(std::string_view field) const;
  void AddError(std::string reason);

  Lesson known_;
  std::vector<uint32_t> fields_;
  std::vector<std::optional<ColumnBuilder>> builders_;  // By field.
  std::vector<RowErrors> errors_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  View document_;  // The current one, and its current field.
  size_t field_ = 0;
};

}  // namespace sluice::mongo
