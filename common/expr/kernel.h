// What a kernel is given, and kPerRow, which makes a kernel of a plain function of one row.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/base/error.h"
#include "common/data/column_builder.h"
#include "common/expr/exact.h"
#include "common/expr/function.h"

namespace sluice::expr {

// One run of a kernel. It lives as long as its evaluator, and so can keep what is costly to prepare.
class Call {
 public:
  Call(ExprPtr expr, bool strict) : expr_(std::move(expr)), strict_(strict) {}

  Column Run(const Kernel& kernel, std::span<const Column> arguments, size_t rows, RowErrors& errors);

  const Expr& expr() const { return *expr_; }
  const Type& type() const { return expr_->type; }
  size_t rows() const { return rows_; }
  std::span<const Column> arguments() const { return arguments_; }
  const Column& operator[](size_t index) const { return arguments_[index]; }
  RowErrors& errors() const { return *errors_; }

  // Of the rows that need a value: for a strict function, those without a NULL argument. Null for all.
  const uint8_t* valid() const { return validity_.data<uint8_t>(); }
  // With that validity, and values to be filled.
  Column NewResult() const;

  // The row becomes NULL once the kernel returns; its element must still be written.
  void SetNull(size_t row) { nulls_.push_back(row); }
  void Fail(size_t row, std::string reason);

  // Room for new texts, and a way for the result to refer to those of the arguments.
  Arena& arena() { return arena_; }
  void KeepArguments(Column& result) const;

  // Made on first use, from `from`.
  template <typename T, typename... From>
  T& State(size_t slot, const From&... from) {
    if (states_.size() <= slot) states_.resize(slot + 1);
    if (!states_[slot]) states_[slot] = std::make_shared<T>(from...);
    return *static_cast<T*>(states_[slot].get());
  }

 private:
  ExprPtr expr_;
  bool strict_;
  std::span<const Column> arguments_;
  size_t rows_ = 0;
  RowErrors* errors_ = nullptr;
  Buffer validity_;
  std::vector<uint32_t> nulls_;
  Arena arena_;
  std::vector<std::shared_ptr<void>> states_;
};

// Fails the row that a kPerRow function is computing.
template <typename... Args>
[[noreturn]] void FailRow(fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(ErrorKind::kFailed, format.get(), fmt::make_format_args(args...));
}

// Fails the row if a text or a list would be larger than any real use needs.
void CheckTextSize(Int128 bytes);
void CheckListSize(Int128 elements);

// Parameters beside plain elements, std::string_view, and Int128 for the unscaled value of any exact type.
struct Decimal {
  Int128 unscaled;
  int scale;
};

struct Cell {
  const Column& column;
  uint32_t row;

  bool is_null() const { return column.IsNull(row); }
  void AppendTo(ColumnBuilder& builder) const { builder.AppendRows(column, Rows(&row, 1)); }
};

struct ListView {
  const Column& elements;
  uint32_t offset;
  uint32_t size;
  bool is_null;

  Cell operator[](size_t index) const { return {elements, static_cast<uint32_t>(offset + index)}; }
};

namespace per_row {

template <typename T>
struct Reader {
  Reader(Call& call, size_t index)
      : values(call[index].data<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>()) {}
  T operator[](size_t row) const { return values[row]; }
  const std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>* values;
};

template <>
struct Reader<std::string_view> {
  Reader(Call& call, size_t index) : values(call[index].data<Text>()) {}
  std::string_view operator[](size_t row) const { return values[row].view(); }
  const Text* values;
};

template <>
struct Reader<Int128> : ExactReader {
  Reader(Call& call, size_t index) : ExactReader(call[index]) {}
};

template <>
struct Reader<Decimal> {
  Reader(Call& call, size_t index) : values(call[index]), scale(call[index].type.scale()) {}
  Decimal operator[](size_t row) const { return {values[row], scale}; }
  ExactReader values;
  int scale;
};

template <>
struct Reader<Cell> {
  Reader(Call& call, size_t index) : column(call[index]) {}
  Cell operator[](size_t row) const { return {column, static_cast<uint32_t>(row)}; }
  const Column& column;
};

template <>
struct Reader<ListView> {
  Reader(Call& call, size_t index) : column(call[index]) {}
  ListView operator[](size_t row) const {
    const ListEntry entry = column.IsNull(row) ? ListEntry{} : column.data<ListEntry>()[row];
    return {column.children[0], entry.offset, entry.size, column.IsNull(row)};
  }
  const Column& column;
};

// A reference parameter is a pattern: made from the argument's text, and again only when that text changes.
template <typename Pattern>
struct Reader<const Pattern&> {
  struct Last {
    std::string text;
    std::optional<Pattern> pattern;
  };

  Reader(Call& call, size_t index)
      : values(call[index].data<Text>()),
        last(call.State<Last>(index)),
        constant(IsLiteral(*call.expr().arguments[index])) {}

  const Pattern& operator[](size_t row) const {
    if (!last.pattern || (!constant && last.text != values[row].view())) {
      last.text = values[row].view();
      last.pattern.emplace(std::string_view(last.text));
    }
    return *last.pattern;
  }

  const Text* values;
  Last& last;
  bool constant;
};

template <typename Parameter>
bool CheckPattern(const Expr& argument) {
  if constexpr (std::is_reference_v<Parameter>) {
    if (!IsLiteral(argument)) return false;
    if (!argument.literal.is_null) std::remove_cvref_t<Parameter>{std::string_view(argument.literal.text)};
  }
  return true;
}

template <typename T>
struct Writer {
  using Element = std::conditional_t<std::is_convertible_v<T, std::string_view>, Text, T>;

  explicit Writer(Call& run) : call(run), result(run.NewResult()), values(result.data<Element>()) {
    if constexpr (std::is_same_v<T, Text> || std::is_same_v<T, std::string_view>) call.KeepArguments(result);
  }
  void Skip(size_t row) { values[row] = {}; }
  void Write(size_t row, const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      values[row] = call.arena().Copy(value);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      values[row] = Text::FromPadded(value.data(), value.size());
    } else {
      values[row] = value;
    }
  }
  Column Finish() { return std::move(result); }

  Call& call;
  Column result;
  Element* values;
};

template <>
struct Writer<Int128> {
  explicit Writer(Call& call) : result(call.NewResult()), values(result) {}
  void Skip(size_t row) { values.TryWrite(row, 0); }
  void Write(size_t row, Int128 value) {
    if (!values.TryWrite(row, value)) FailOverflow(result.type);
  }
  Column Finish() { return std::move(result); }

  Column result;
  ExactWriter values;
};

template <typename T>
struct Writer<std::optional<T>> : Writer<T> {
  explicit Writer(Call& run) : Writer<T>(run), owner(run) {}
  void Write(size_t row, const std::optional<T>& value) {
    if (value) return Writer<T>::Write(row, *value);
    this->Skip(row);
    owner.SetNull(row);
  }

  Call& owner;
};

template <>
struct Writer<void> {
  explicit Writer(Call& call) : builder(call.type()) {}
  void Skip(size_t row) {
    builder.Truncate(row);
    builder.AppendNull();
  }
  Column Finish() { return builder.Finish(); }

  ColumnBuilder builder;
};

template <typename Result, bool kTotal, typename Compute, typename... Readers>
Column Loop(Call& call, Compute compute, const Readers... readers) {
  Writer<Result> writer(call);
  const uint8_t* valid = call.valid();
  for (size_t row = 0, rows = call.rows(); row < rows; ++row) {
    if (!kTotal && valid != nullptr && valid[row] == 0) {
      writer.Skip(row);
      continue;
    }
    try {
      if constexpr (std::is_void_v<Result>) {
        compute(writer.builder, readers[row]...);
      } else {
        writer.Write(row, compute(call, readers[row]...));
      }
    } catch (const Error& error) {
      writer.Skip(row);
      call.Fail(row, error.what());
    }
  }
  return writer.Finish();
}

template <auto kFunction, bool kTotal, typename Result, typename Extra, typename... Parameters>
struct Adapter {
  static Column Run(Call& call) {
    const auto compute = [](auto& target, Parameters... values) {
      if constexpr (std::is_same_v<Extra, Arena>) {
        return kFunction(target.arena(), values...);
      } else if constexpr (std::is_same_v<Extra, ColumnBuilder>) {
        return kFunction(target, values...);
      } else {
        return kFunction(values...);
      }
    };
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return Loop<Result, kTotal>(call, compute, Reader<Parameters>(call, kIndex)...);
    }(std::index_sequence_for<Parameters...>());
  }

  static bool CheckPatterns(const Expr& call) {
    size_t index = 0;
    return (CheckPattern<Parameters>(*call.arguments[index++]) && ...);
  }

  static constexpr Kernel Make() {
    if constexpr ((std::is_reference_v<Parameters> || ...)) return {Run, CheckPatterns};
    return {Run};
  }
};

template <auto kFunction, typename Result, typename... Parameters, bool kTotal>
constexpr Kernel Adapt(Result (* /*function*/)(Parameters...) noexcept(kTotal)) {
  return Adapter<kFunction, kTotal, Result, void, Parameters...>::Make();
}
template <auto kFunction, typename Result, typename... Parameters, bool kTotal>
constexpr Kernel Adapt(Result (* /*function*/)(Arena&, Parameters...) noexcept(kTotal)) {
  return Adapter<kFunction, kTotal, Result, Arena, Parameters...>::Make();
}
template <auto kFunction, typename... Parameters, bool kTotal>
constexpr Kernel Adapt(void (* /*function*/)(ColumnBuilder&, Parameters...) noexcept(kTotal)) {
  return Adapter<kFunction, kTotal, void, ColumnBuilder, Parameters...>::Make();
}

}  // namespace per_row

// The function takes one value of each argument, and fails its row by throwing an Error. It returns:
//
//   an element         as it is; a Text may lie in an argument, or in the Arena& that the function takes first
//   Int128             the unscaled value of an exact result, which is checked against the result's type
//   std::string_view   a part of an argument
//   std::string        a new text
//   std::optional      one of these, or NULL
//   void               having appended one value to the ColumnBuilder& that it takes first
//
// A noexcept function is also called on the arbitrary elements under NULLs, which saves a branch.
template <auto kFunction>
inline constexpr Kernel kPerRow = per_row::Adapt<kFunction>(kFunction);

}  // namespace sluice::expr
