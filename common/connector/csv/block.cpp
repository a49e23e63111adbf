#include "common/connector/csv/block.h"

#include <simdutf.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/csv/simd_scan.h"
#include "common/text/encodings.h"

namespace sluice::csv {
namespace {

constexpr size_t kMinBlockBytes = 32 << 10;
constexpr size_t kBlockBytes = 256 << 10;
constexpr size_t kMaxBlockBytes = 1 << 20;
// A wide file gets larger blocks, so that a column still has enough rows to pay for its allocation.
constexpr size_t kBlockBytesPerColumn = 2 << 10;
// Read past the limit, to hold the last record.
constexpr size_t kOverlapBytes = 2 << 10;
// Marks the index of an empty row that is kept, and may have too few fields.
constexpr uint32_t kBlankRow = 1U << 31;

bool IsUtf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

// A fourth must be readable.
uint32_t FirstThreeBytes(const char* bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word & 0xFFFFFF;
}

bool IsFiller(std::string_view bytes, const Dialect& dialect) {
  return bytes.find_first_not_of(" \r\n" + dialect.delimiter) == std::string_view::npos;
}

std::string_view FlawReason(Flaw flaw) {
  return flaw == Flaw::kUnclosedQuote
             ? "a quote is not closed; if quotes are plain text in this file, set quote: none"
             : "text follows a closing quote; double a quote inside quotes, or set `escape`, or quote: none";
}

}  // namespace

Block::Block(Window& window, const Layout& layout, const ReadOptions& options)
    : window_(window),
      layout_(layout),
      options_(options),
      width_(layout.names.size()),
      max_bytes_(std::clamp(width_ * kBlockBytesPerColumn, kBlockBytes, kMaxBlockBytes)),
      wanted_bytes_(max_bytes_) {}

int64_t Block::Read(int64_t offset, int64_t limit, std::vector<BadRecord>& bad_records) {
  offset_ = offset;
  limit_ = limit - offset;
  for (size_t size = std::min(wanted_bytes_, limit_ + kOverlapBytes);; size = window_.Enlarge(offset, size)) {
    chunk_ = window_.Load(offset, size);
    Index(bad_records);
    if (next_start() > 0 || chunk_.is_last) break;
  }
  if (has_non_ascii_ && !IsUtf8(chunk_.bytes.substr(0, next_start()))) RejectInvalidUtf8(bad_records);
  DropTotal(bad_records);
  if (!rows_.empty())
    wanted_bytes_ = std::clamp(next_start() / rows_.size() * 2 * kBatchRows, kMinBlockBytes, max_bytes_);
  return window_.OffsetOf(offset, next_start());
}

void Block::Index(std::vector<BadRecord>& bad_records) {
  const size_t index_bytes = (chunk_.bytes.size() + kScanSlack + 1) * sizeof(uint32_t);
  if (ends_.size() < index_bytes) ends_ = Buffer(index_bytes);
  ends()[0] = UINT32_MAX;
  last_end_ = 0;
  rows_.clear();
  empty_rows_ = repeated_headers_ = 0;
  has_quotes_ = has_doubled_quotes_ = has_carriage_returns_ = has_non_ascii_ = false;
  is_irregular_ = !CanScanQuickly(layout_.dialect);

  const size_t end = std::min(limit_, chunk_.bytes.size());
  while (next_start() < end) {
    const size_t stop = CanScanQuickly(layout_.dialect) ? IndexQuickly(bad_records) : next_start();
    // What is left is the start of a record, unless the file ends inside quotes.
    if (stop == chunk_.bytes.size() && !chunk_.is_last) return;
    while (next_start() <= stop && next_start() < end) {
      if (!IndexOneRecord(bad_records)) return;
    }
  }
}

size_t Block::IndexQuickly(std::vector<BadRecord>& bad_records) {
  const ScanResult scan = ScanQuickly(chunk_.bytes, next_start(), layout_.dialect, ends() + last_end_ + 1);
  has_quotes_ |= scan.has_quotes;
  has_doubled_quotes_ |= scan.has_doubled_quotes;
  has_carriage_returns_ |= scan.has_carriage_returns;
  has_non_ascii_ |= scan.has_non_ascii;
  const size_t last = last_end_ + scan.ends;
  if (TakeRegularRows(scan.ends, scan.line_ends)) return scan.stop;
  for (size_t end = last_end_ + 1; end <= last && next_start() < limit_; ++end) {
    if (IsLineEnd(chunk_.bytes[ends()[end]])) TakeRecord(end - last_end_, bad_records);
  }
  return scan.stop;
}

// The usual case: every record has the right number of fields, and too many bytes to be empty.
bool Block::TakeRegularRows(size_t count, size_t line_ends) {
  if (count / width_ != line_ends) return false;
  const char* bytes = chunk_.bytes.data();
  const uint32_t* all_ends = ends();
  const size_t width = width_;
  // Of a row of delimiters alone, with CRLF.
  const uint32_t empty_bytes = width == 1 ? 0 : (layout_.dialect.padded ? 2 * width : width + 1);
  const bool checks_quoted = layout_.quotes_everything && width > 1;
  const uint32_t header_start =
      FirstThreeBytes(layout_.header_line.empty() ? kByteOrderMark.data() : layout_.header_line.data());
  const uint32_t marked_start = FirstThreeBytes(kByteOrderMark.data());
  const size_t before = rows_.size();
  rows_.resize(before + line_ends);
  RowIndex* rows = rows_.data() + before;
  RowIndex row = last_end_;
  size_t taken = 0;
  for (; taken < line_ends && all_ends[row] + 1 < limit_; ++taken, row += width) {
    const uint32_t end = all_ends[row + width];
    const uint32_t size = end - all_ends[row];
    const bool may_be_empty = size <= empty_bytes || (checks_quoted && size <= 3 * width + 1);
    const uint32_t start = FirstThreeBytes(bytes + static_cast<uint32_t>(all_ends[row] + 1));
    const bool may_be_header = start == header_start || start == marked_start;
    if (!IsLineEnd(bytes[end]) || (may_be_empty && IsEmptyRow(row, width)) || (may_be_header && RepeatsHeader(row)))
        [[unlikely]]
      break;
    rows[taken] = row;
  }
  // Until the last row is seen, an earlier one might hold a line end besides its own.
  for (size_t rest = taken + 1; rest <= line_ends; ++rest) {
    if (IsLineEnd(bytes[all_ends[last_end_ + rest * width]])) continue;
    rows_.resize(before);
    return false;
  }
  rows_.resize(before + taken);
  last_end_ = row;
  return taken == line_ends;
}

bool Block::IndexOneRecord(std::vector<BadRecord>& bad_records) {
  const size_t start = next_start();
  if (!ScanRecord(chunk_, start, layout_.dialect, record_)) return false;
  has_quotes_ = has_doubled_quotes_ = has_carriage_returns_ = has_non_ascii_ = true;
  const size_t fields = record_.ends.size();
  if (record_.flaw != Flaw::kNone) {
    bad_records.push_back({offset_ + static_cast<int64_t>(start), fields <= width_ ? layout_.names[fields - 1] : "",
                           std::string(FlawReason(record_.flaw))});
    ends()[++last_end_] = record_.ends.back();
    return true;
  }
  std::ranges::copy(record_.ends, ends() + last_end_ + 1);
  // A bare quote is plain text to PickRegular too; escapes and spaces after a closing quote are not.
  is_irregular_ |= layout_.dialect.escape.has_value();
  for (size_t column = 0; column < fields && !is_irregular_; ++column) {
    const std::string_view raw = Raw(last_end_, column);
    is_irregular_ = !raw.empty() && raw.front() == layout_.dialect.quote && raw.back() == ' ';
  }
  TakeRecord(fields, bad_records);
  return true;
}

std::string_view Block::Raw(RowIndex row, size_t column) const {
  return RawField(chunk_.bytes, ends()[row + column], ends()[row + column + 1], column == 0, layout_.dialect);
}

bool Block::IsEmptyRow(RowIndex row, size_t fields) const {
  for (size_t column = 0; column < fields; ++column) {
    const std::string_view raw = fields == width_ ? Raw(row, column) : Trim(Raw(row, column));
    const bool is_empty_text = raw.size() == 2 && raw.front() == layout_.dialect.quote && raw.back() == raw.front();
    if (!raw.empty() && !(is_empty_text && layout_.quotes_everything)) return false;
  }
  return true;
}

// A file that was joined on may have brought its byte order mark.
bool Block::RepeatsHeader(RowIndex row) const {
  const uint32_t start = ends()[row] + 1;
  std::string_view line = WithoutReturn(chunk_.bytes.substr(start, ends()[row + width_] - start));
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return !line.empty() && line == layout_.header_line;
}

void Block::TakeRecord(size_t fields, std::vector<BadRecord>& bad_records) {
  const RowIndex row = last_end_;
  const int64_t position = offset_ + static_cast<int64_t>(next_start());
  last_end_ += fields;
  if ((width_ > 1 || fields > 1) && IsEmptyRow(row, fields)) {
    if (options_.keep_empty_rows || width_ == 1) {
      rows_.push_back(row | kBlankRow);
      is_irregular_ = true;
    } else {
      ++empty_rows_;
    }
  } else if (fields == width_ && !RepeatsHeader(row)) {
    rows_.push_back(row);
  } else if (fields == width_ && layout_.skips_repeated_header) {
    ++repeated_headers_;
  } else if (fields == width_) {
    bad_records.push_back(
        {position, "", "the row repeats the header; set repeated_header: skip, or repeated_header: keep"});
  } else {
    const char* advice =
        width_ == 1 ? "; if the first line is a title, set `skip`; else quote the value or set `delimiter`" : "";
    bad_records.push_back({position, "",
                           Format("the row has {} field{} where {} {} expected{}", fields, fields == 1 ? "" : "s",
                                  width_, width_ == 1 ? "is" : "are", advice)});
  }
}

void Block::RejectInvalidUtf8(std::vector<BadRecord>& bad_records) {
  std::erase_if(rows_, [&](RowIndex row) {
    for (size_t column = 0; column < width_ && (row & kBlankRow) == 0; ++column) {
      if (IsUtf8(Raw(row, column))) continue;
      bad_records.push_back({offset_ + static_cast<uint32_t>(ends()[row] + 1), layout_.names[column],
                             "the text is not UTF-8; name the file's encoding, as in encoding: windows-1252"});
      return true;
    }
    return false;
  });
  std::ranges::stable_sort(bad_records, {}, &BadRecord::position);
}

// A word for "total", then numbers, with a gap where other rows would have a value.
bool Block::LooksLikeTotal(RowIndex row) {
  constexpr std::string_view kWords[] = {"total", "totals", "grand total", "sum"};
  const auto value = [&](size_t column) { return Trim(DecodeField(Raw(row, column), layout_.dialect, scratch_).text); };
  std::string_view first = value(0);
  if (first.ends_with(':')) first.remove_suffix(1);
  if (std::ranges::none_of(kWords, [&](std::string_view word) { return EqualsIgnoreCase(first, word); })) return false;
  const size_t width = layout_.used_names().size();
  size_t gaps = 0;
  for (size_t column = 1; column < width; ++column) {
    const std::string_view text = value(column);
    if (text.find_first_not_of("0123456789-.,' ") != std::string_view::npos) return false;
    gaps += text.empty();
  }
  return gaps > 0 && gaps + 1 < width;
}

// It reads for itself, so that the answer does not depend on where the chunk ends.
bool Block::IsLastInFile(RowIndex row) const {
  constexpr size_t kMaxTrailerBytes = 4 << 10;
  std::string rest(kMaxTrailerBytes, ' ');
  const int64_t offset = window_.OffsetOf(offset_, ends()[row + width_] + 1);
  rest.resize(window_.file().ReadAt(offset, rest.data(), rest.size()));
  return rest.size() < kMaxTrailerBytes && IsFiller(rest, layout_.dialect);
}

void Block::DropTotal(std::vector<BadRecord>& bad_records) {
  total_rows_ = 0;
  if (options_.total_row == OddRow::kKeep) return;
  const auto last = std::find_if(rows_.rbegin(), rows_.rend(), [](RowIndex row) { return (row & kBlankRow) == 0; });
  if (last == rows_.rend() || !LooksLikeTotal(*last)) return;
  // A compressed file would be decoded again for a second look, so the chunk is asked first.
  const std::string_view after = chunk_.bytes.substr(ends()[*last + width_]);
  if (!IsFiller(after, layout_.dialect) || !IsLastInFile(*last)) return;
  if (options_.total_row == OddRow::kSkip) {
    ++total_rows_;
  } else {
    bad_records.push_back({offset_ + static_cast<uint32_t>(ends()[*last] + 1), "",
                           "the last row looks like a total of the others; set total_row: skip, or total_row: keep"});
  }
  rows_.erase(std::next(last).base());
}

void Block::WritePositions(Rows rows, int64_t* positions) const {
  const int64_t offset = offset_;
  for (const uint32_t row : rows) *positions++ = offset + static_cast<uint32_t>(ends()[rows_[row] & ~kBlankRow] + 1);
}

Cells Block::Pick(size_t column, const Rows* rows, bool empty_is_null) {
  std::span<const RowIndex> picked = rows_;
  if (rows != nullptr && rows->size() < rows_.size()) {
    picked_rows_.resize(rows->size());
    for (size_t i = 0; i < rows->size(); ++i) picked_rows_[i] = rows_[(*rows)[i]];
    picked = picked_rows_;
  }
  if (cells_.size() < picked.size() + kScanSlack) cells_.resize(rows_.size() + kScanSlack);
  if (unescaped_.bytes() > 0) unescaped_ = Arena();
  if (is_irregular_) {
    PickIrregular(column, picked, empty_is_null);
  } else {
    PickRegular(column, picked, empty_is_null);
  }
  if (!options_.nulls.empty()) ApplyNulls(column, picked);
  return {cells_.data(), picked.size()};
}

void Block::PickRegular(size_t column, std::span<const RowIndex> rows, bool empty_is_null) {
  const FieldPick pick{.bytes = chunk_.bytes.data(),
                       .ends = ends() + column,
                       .quote = has_quotes_ ? layout_.dialect.quote : std::nullopt,
                       .may_be_padded = layout_.dialect.padded && column > 0,
                       .may_end_with_return = has_carriage_returns_ && column + 1 == width_,
                       .empty_is_null = empty_is_null};
  if (PickFields(pick, rows, cells_.data()) && has_doubled_quotes_) UndoubleQuotes(rows.size());
}

void Block::UndoubleQuotes(size_t count) {
  const char quote = *layout_.dialect.quote;
  for (size_t index = 0; index < count; ++index) {
    const std::string_view rest = cells_[index];
    // A bare field follows a delimiter or line end, or starts the chunk.
    if (rest.empty() || rest.data() == chunk_.bytes.data() || rest.data()[-1] != quote) continue;
    if (rest.find(quote) != std::string_view::npos)
      cells_[index] = UndoubleField(rest, quote, unescaped_.Allocate(rest.size()));
  }
}

void Block::PickIrregular(size_t column, std::span<const RowIndex> rows, bool empty_is_null) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view raw = (rows[i] & kBlankRow) != 0 ? "" : Raw(rows[i], column);
    const auto [text, quoted] = DecodeField(raw, layout_.dialect, scratch_);
    if (text.empty() && (!quoted || empty_is_null)) {
      cells_[i] = {};
    } else if (text.data() == scratch_.data()) {
      char* copy = unescaped_.Allocate(text.size());
      cells_[i] = {copy, text.copy(copy, text.size())};
    } else {
      cells_[i] = text;
    }
  }
}

// Quotes make a word text, unless the file's writer quotes everything.
void Block::ApplyNulls(size_t column, std::span<const RowIndex> rows) {
  for (const std::string& word : options_.nulls) {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view cell = cells_[i];
      if (cell.size() != word.size() || cell.data() == nullptr || cell != word) continue;
      if (layout_.quotes_everything || Raw(rows[i], column).front() != layout_.dialect.quote) cells_[i] = {};
    }
  }
}

std::vector<Buffer> Block::Owners() const {
  std::vector<Buffer> owners = unescaped_.blocks();
  owners.push_back(window_.buffer());
  return owners;
}

}  // namespace sluice::csv
