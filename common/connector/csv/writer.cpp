// A run of rows is formatted a column at a time, and its cells are then copied into lines, all within the L1 cache.
#include "common/connector/csv/writer.h"

// Sixteen bytes at a time suit the usual field, and every processor has that without dispatch.
#define HWY_COMPILE_ONLY_STATIC
#include <hwy/highway.h>

#include <algorithm>

#include "common/base/codec.h"
#include "common/text/encodings.h"
#include "common/text/format.h"
#include "common/text/format_scalar.h"

namespace sluice::csv {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kRunCells = 1024;
// A multiple of every vector's lanes.
constexpr size_t kRunRowsStep = 32;
constexpr size_t kFlushBytes = 128 << 10;
// Every cell has so many readable bytes, so most are copied without a look at their size.
constexpr size_t kCopyBytes = 32;

bool StartsFormula(std::string_view text) {
  return !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
}

// Finds delimiters, quotes and line ends. The 16 bytes after a text are readable.
class SpecialFinder {
 public:
  explicit SpecialFinder(char delimiter) : delimiter_(delimiter) {}

  bool IsIn(std::string_view text) const {
    const auto* from = reinterpret_cast<const uint8_t*>(text.data());
    size_t left = text.size();
    for (; left > kLanes; left -= kLanes, from += kLanes) {
      if (Find(from) != 0) return true;
    }
    return (Find(from) & ((1ULL << left) - 1)) != 0;
  }

 private:
  static constexpr size_t kLanes = 16;

  uint64_t Find(const uint8_t* from) const {
    const hn::Full128<uint8_t> tag;
    const auto bytes = hn::LoadU(tag, from);
    const auto is = [&](char wanted) { return hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(wanted))); };
    return hn::BitsFromMask(tag, hn::Or(hn::Or(is(delimiter_), is('"')), hn::Or(is('\n'), is('\r'))));
  }

  char delimiter_;
};

class CsvWriter final : public FragmentWriter {
 public:
  CsvWriter(const WriteOptions& options, ByteSink& sink)
      : options_(options),
        sink_(sink),
        run_rows_((kRunCells / (options.names.size() + 1) / kRunRowsStep + 1) * kRunRowsStep),
        cells_(run_rows_ * options.names.size()),
        scalars_(cells_.size() * kMaxScalarBytes),
        null_(options.null.size()) {
    options.null.copy(null_.data(), null_.size());
  }

  void Write(const Batch& batch, RowErrors& /*errors*/) override {
    if (batch.columns.empty()) return;
    std::vector<Column> spelled(batch.columns.size());
    std::vector<const Column*> columns;
    for (const Column& column : batch.columns) {
      const bool is_direct = column.type.is(TypeKind::kText) || IsPlainScalar(column.type);
      if (!is_direct)
        spelled[columns.size()] = column.type.is_nested() ? FormatRows(column, AppendJson) : FormatColumn(column);
      columns.push_back(is_direct ? &column : &spelled[columns.size()]);
    }
    for (size_t first = 0; first < batch.rows; first += run_rows_) {
      const size_t rows = std::min(run_rows_, batch.rows - first);
      JoinCells(rows, FormatRun(batch, columns, first, rows));
      if (size_ >= kFlushBytes) Flush();
    }
  }

  std::string Finish() override {
    Flush();
    return {};
  }

 private:
  // Whether the type is written without a look at each value, or else through RespellFractions.
  bool IsPlainScalar(const Type& type) const {
    const bool has_fraction = type.is_numeric() && !type.is_integer();
    return IsScalar(type) && !type.is(TypeKind::kNull) && (has_fraction || IsUsualDelimiter());
  }

  bool IsUsualDelimiter() const { return std::string_view(",;|\t").find(options_.delimiter) != std::string_view::npos; }

  // Returns a bound on the bytes of the cells.
  size_t FormatRun(const Batch& batch, std::span<const Column* const> columns, size_t first, size_t rows) {
    if (quoted_.bytes() > kFlushBytes) quoted_ = Arena();
    char* scalars_end = scalars_.data();
    size_t bytes = 0;
    for (size_t index = 0; index < columns.size(); ++index) {
      const Column& column = *columns[index];
      const std::span<std::string_view> cells(cells_.data() + index * run_rows_, rows);
      if (column.type.is(TypeKind::kText)) {
        bytes += FormatTexts(column, first, cells, options_.spreadsheet && !IsScalar(batch.columns[index].type));
      } else {
        char* const begin = scalars_end;
        scalars_end = WriteScalars(column, first, cells, begin);
        bytes += scalars_end - begin;
        if (column.type.is_numeric() && !column.type.is_integer())
          bytes += RespellFractions({begin, scalars_end}, cells);
      }
      if (null_.size() > 0 && column.validity) bytes += SpellNulls(column.valid() + first, cells);
    }
    return bytes;
  }

  size_t FormatTexts(const Column& column, size_t first, std::span<std::string_view> cells, bool guards_formulas) {
    const SpecialFinder special(options_.delimiter);
    const Text* texts = column.data<Text>() + first;
    const uint8_t* valid = column.validity ? column.valid() + first : nullptr;
    const bool is_fussy = guards_formulas || null_.size() > 0;
    size_t bytes = 0;
    for (size_t row = 0; row < cells.size(); ++row) {
      const bool present = valid == nullptr || valid[row] != 0;
      std::string_view text(texts[row].data(), present ? texts[row].size() : 0);
      const bool is_formula = is_fussy && guards_formulas && StartsFormula(text);
      if (special.IsIn(text) | (present & text.empty()) | is_formula ||
          (is_fussy && present && text == options_.null)) {
        text = Quote(text, is_formula);
      }
      cells[row] = text;
      bytes += text.size();
    }
    return bytes;
  }

  // Returns the bytes that it added.
  size_t RespellFractions(std::span<char> bytes, std::span<std::string_view> cells) {
    if (options_.decimal_mark != '.') std::ranges::replace(bytes, '.', options_.decimal_mark);
    if (IsUsualDelimiter() && options_.decimal_mark != options_.delimiter) return 0;
    for (std::string_view& cell : cells) {
      if (cell.find(options_.delimiter) != std::string_view::npos) cell = Quote(cell, false);
    }
    return 2 * cells.size();
  }

  size_t SpellNulls(const uint8_t* valid, std::span<std::string_view> cells) const {
    for (size_t row = 0; row < cells.size(); ++row) {
      if (valid[row] == 0) cells[row] = {null_.data(), null_.size()};
    }
    return cells.size() * null_.size();
  }

  std::string_view Quote(std::string_view text, bool is_formula) {
    char* const begin = quoted_.Allocate(2 * text.size() + 3);
    char* out = begin;
    *out++ = '"';
    if (is_formula) *out++ = '\'';
    for (size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
      out += text.copy(out, quote + 1);
      *out++ = '"';
      text.remove_prefix(quote + 1);
    }
    out += text.copy(out, text.size());
    *out++ = '"';
    return {begin, out};
  }

  void JoinCells(size_t rows, size_t cell_bytes) {
    const size_t needed = size_ + cell_bytes + cells_.size();
    if (lines_.size() < needed) lines_.Reallocate(std::max(needed, 2 * lines_.size()), size_);
    const char delimiter = options_.delimiter;
    const size_t stride = run_rows_;
    const std::string_view* const cells = cells_.data();
    const size_t count = cells_.size();
    char* out = lines_.data() + size_;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t index = row; index < count; index += stride) {
        const std::string_view cell = cells[index];
        std::memcpy(out, cell.data(), kCopyBytes);
        if (cell.size() > kCopyBytes) [[unlikely]]
          std::memcpy(out, cell.data(), cell.size());
        out += cell.size();
        *out++ = delimiter;
      }
      out[-1] = '\n';
    }
    size_ = out - lines_.data();
  }

  void Flush() {
    if (size_ > 0) sink_.Write({lines_.data(), size_});
    size_ = 0;
  }

  WriteOptions options_;
  ByteSink& sink_;
  size_t run_rows_;
  std::vector<std::string_view> cells_;  // run_rows_ for each column.
  Buffer scalars_;
  Buffer null_;
  Arena quoted_;
  Buffer lines_;
  size_t size_ = 0;
};

class StringSink final : public ByteSink {
 public:
  explicit StringSink(std::string& text) : text_(text) {}
  void Write(std::string_view bytes) override { text_ += bytes; }

 private:
  std::string& text_;
};

class CsvEncoder final : public FileEncoder {
 public:
  explicit CsvEncoder(WriteOptions options) : options_(std::move(options)) {}

  std::string state() const override { return Encode(options_); }

  std::string Header() const override {
    std::string header(options_.spreadsheet ? kByteOrderMark : "");
    if (!options_.header) return header;
    Batch names{.rows = 1};
    for (const std::string& name : options_.names) names.columns.push_back(Value::OfText(name).Repeat(1));
    StringSink sink(header);
    CsvWriter writer(options_, sink);
    RowErrors errors;
    writer.Write(names, errors);
    writer.Finish();
    return header;
  }

  std::unique_ptr<FragmentWriter> Open(ByteSink& sink, MemoryBudget& /*memory*/) const override {
    return std::make_unique<CsvWriter>(options_, sink);
  }

  std::string Footer(std::span<const PlacedFragment> /*fragments*/) const override { return {}; }

 private:
  WriteOptions options_;
};

}  // namespace

std::unique_ptr<FileEncoder> MakeEncoder(WriteOptions options) {
  return std::make_unique<CsvEncoder>(std::move(options));
}

}  // namespace sluice::csv
