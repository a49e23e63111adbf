#include "common/expr/kernel.h"

#include "common/expr/columns.h"

namespace sluice::expr {

Column Call::Run(const Kernel& kernel, std::span<const Column> arguments, size_t rows, RowErrors& errors) {
  arguments_ = arguments;
  rows_ = rows;
  errors_ = &errors;
  validity_ = strict_ ? CommonValidity(arguments, rows) : Buffer();
  Column result = kernel.run(*this);
  result.type = type();
  result.owners.insert(result.owners.end(), arena_.blocks().begin(), arena_.blocks().end());
  NullOut(result, nulls_);
  nulls_.clear();
  arena_ = {};
  validity_ = {};
  return result;
}

Column Call::NewResult() const {
  Column result = Column::Allocate(type(), rows_);
  result.validity = validity_;
  return result;
}

void Call::Fail(size_t row, std::string reason) {
  errors_->push_back({static_cast<uint32_t>(row), std::move(reason)});
  SetNull(row);
}

void Call::KeepArguments(Column& result) const {
  for (const Column& argument : arguments_) {
    result.owners.insert(result.owners.end(), argument.owners.begin(), argument.owners.end());
  }
}

void CheckTextSize(Int128 bytes) {
  constexpr int kMaxMegabytes = 256;
  if (bytes > Int128{kMaxMegabytes} << 20) FailRow("the text would be longer than {} MB", kMaxMegabytes);
}

void CheckListSize(Int128 elements) {
  constexpr int kMaxElements = 10'000'000;
  if (elements > kMaxElements) FailRow("the list would have more than {} elements", kMaxElements);
}

}  // namespace sluice::expr
