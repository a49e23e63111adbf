#include "common/connector/csv/layout.h"

#include <simdutf.h>

#include <algorithm>
#include <span>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/connector/csv/head.h"
#include "common/text/encodings.h"
#include "common/text/table_options.h"

namespace sluice::csv {
namespace {

constexpr size_t kHeadBytes = 32 << 10;

// Finds the layout in one chunk from the start of a file.
class LayoutFinder {
 public:
  LayoutFinder(Window& window, const Chunk& chunk, ReadOptions options)
      : window_(window), chunk_(chunk), options_(std::move(options)) {}

  // Nothing if it needs a longer chunk.
  std::optional<Layout> Find() {
    SkipByteOrderMark();
    TakeSeparatorLine();
    if (!SkipLines()) return std::nullopt;
    const Reading reading = ChooseReading(chunk_, start_, options_);
    constexpr size_t kEnoughLines = 3;
    if (!chunk_.is_last && reading.lines.size() < (chunk_.bytes.size() < kMaxRecordBytes / 16 ? kEnoughLines : 1)) {
      return std::nullopt;
    }
    layout_.dialect = reading.dialect;
    if (reading.lines.empty()) {
      layout_.data_offset = window_.OffsetOf(0, chunk_.bytes.size());
    } else if (options_.header == false) {
      NameByPosition(reading);
    } else {
      ReadHeader(reading);
    }
    return std::move(layout_);
  }

 private:
  [[noreturn]] void Fail(size_t place, std::string_view problem) const {
    Window from_start(window_.file());
    Throw(ErrorKind::kFailed, "{}:{}: {}", window_.file().path(), LineCounter(from_start).LineAt(place), problem);
  }

  void SkipByteOrderMark() {
    const std::string_view bytes = chunk_.bytes;
    if (bytes.starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
      Fail(0, "the file is UTF-16, not UTF-8; set encoding: utf-16");
    }
  }

  // A spreadsheet's `sep=;`.
  void TakeSeparatorLine() {
    const size_t end = FindLineEnd(chunk_.bytes.substr(0, start_ + 16), start_);
    if (end == std::string_view::npos) return;
    std::string_view line = WithoutReturn(chunk_.bytes.substr(start_, end - start_));
    if (line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
    if (line.size() != 5 || !EqualsIgnoreCase(line.substr(0, 4), "sep=")) return;
    if (!options_.has_delimiter) options_.dialect.delimiter = line.substr(4);
    options_.has_delimiter = true;
    // `skip` counts every line of the file.
    if (options_.skip.value_or(0) == 0) start_ = end + 1;
  }

  bool SkipLines() {
    for (; layout_.title_lines < options_.skip.value_or(0); ++layout_.title_lines) {
      const size_t end = FindLineEnd(chunk_.bytes, start_);
      if (end == std::string_view::npos) return chunk_.is_last;
      start_ = end + 1;
    }
    return true;
  }

  void CheckWidth(const Line& line, size_t width) const {
    if (width > kMaxColumns) Fail(line.start, Format("{} columns are more than the limit of {}", width, kMaxColumns));
  }

  void NameByPosition(const Reading& reading) {
    const size_t width = UsualWidth(reading.lines);
    CheckWidth(reading.lines.front(), width);
    const bool declared = options_.declared_names.size() == width;
    layout_.names = UniqueNames(std::vector<std::string>(width));
    if (declared && !std::ranges::is_permutation(options_.declared_names, layout_.names)) {
      layout_.names = options_.declared_names;
    }
    layout_.data_offset = window_.OffsetOf(0, start_);
  }

  void CheckHeader(const Reading& reading) const {
    const Line& header = reading.lines[reading.header];
    const std::string_view bytes = chunk_.bytes.substr(header.start, header.record.next() - header.start);
    if (!simdutf::validate_utf8(bytes.data(), bytes.size()) || bytes.find('\0') != std::string_view::npos) {
      Fail(header.start, "the header is not UTF-8 text; name the file's encoding, as in encoding: windows-1252");
    }
    if (!header.is_sound())
      Fail(header.start, "the header has a stray quote; mend it, or set `quote`, `escape` or `skip`");
    CheckWidth(header, header.width());
    if (!options_.header && HeaderLooksLikeData(reading)) {
      Fail(header.start,
           "the first row looks like data; set header: false, or header: true if it does name the columns");
    }
    if (StartsWithUnits(reading, options_.nulls)) {
      if (options_.units_row != OddRow::kReject) return;
      Fail(reading.rows().front().start, "this looks like a row of units; set units_row: skip, or units_row: keep");
    }
    if (!options_.header && !options_.skip && HeaderHasTwoRows(reading)) {
      Fail(reading.rows().front().start,
           "this looks like a second row of the header; set `skip` to the number of lines above it, or header: true "
           "if it is data");
    }
  }

  // Files that were joined end to end repeat their header. Only numbers or dates below it prove that it is no data.
  void NoteHeaderLine(const Reading& reading) {
    const Line& header = reading.lines[reading.header];
    const bool could_be_values = std::ranges::all_of(header.raw, [](std::string_view raw) { return raw.size() <= 1; });
    const bool names_data = std::ranges::any_of(
        reading.rows(), [&](const Line& row) { return reading.Fits(row) && NamesData(header, row); });
    const OddRow fate = options_.repeated_header.value_or(names_data                               ? OddRow::kSkip
                                                          : could_be_values || header.width() == 1 ? OddRow::kKeep
                                                                                                   : OddRow::kReject);
    const std::string_view line =
        WithoutReturn(chunk_.bytes.substr(header.start, header.record.ends.back() - header.start));
    if (fate == OddRow::kKeep || line.size() < kByteOrderMark.size()) return;
    layout_.header_line = line;
    layout_.skips_repeated_header = fate == OddRow::kSkip;
  }

  void ReadHeader(const Reading& reading) {
    CheckHeader(reading);
    NoteHeaderLine(reading);
    const Line& header = reading.lines[reading.header];
    std::vector<std::string> names;
    std::string scratch;
    layout_.quotes_everything = true;
    for (const std::string_view raw : header.raw) {
      const FieldValue name = DecodeField(raw, reading.dialect, scratch);
      layout_.quotes_everything &= name.quoted || raw.empty();
      names.emplace_back(Trim(name.text));
    }
    const bool rows_are_longer = !options_.keep_unnamed_tail && RowsEndWithDelimiter(reading);
    if (rows_are_longer) names.emplace_back();
    if (!options_.keep_unnamed_tail) layout_.unnamed_tail = rows_are_longer ? 1 : CountUnnamedTail(reading);
    layout_.names = UniqueNames(std::move(names));
    layout_.title_lines += static_cast<int64_t>(reading.header);
    for (size_t line = 0; line <= reading.header; ++line) layout_.empty_lines += reading.lines[line].empty_lines_before;
    const bool skips_units = options_.units_row == OddRow::kSkip && StartsWithUnits(reading, options_.nulls);
    layout_.data_offset = window_.OffsetOf(0, (skips_units ? reading.rows().front() : header).record.next());
    // After a bare CR another file might go on with LF. One column says nothing of the delimiter.
    const std::string_view preamble = chunk_.bytes.substr(0, layout_.data_offset);
    if (preamble.ends_with('\n') && header.width() > 1 && !rows_are_longer &&
        (skips_units || options_.units_row != OddRow::kSkip))
      layout_.preamble = preamble;
  }

  Window& window_;
  Chunk chunk_;
  ReadOptions options_;
  size_t start_ = 0;
  Layout layout_;
};

}  // namespace

Layout FindLayout(Window& window, const ReadOptions& options) {
  for (size_t size = kHeadBytes;; size = window.Enlarge(0, size)) {
    if (std::optional<Layout> layout = LayoutFinder(window, window.Load(0, size), options).Find()) return *layout;
  }
}

bool SharesLayout(Window& window, const Layout& other) {
  constexpr size_t kPageBytes = 4 << 10;
  if (other.preamble.empty()) return false;
  const Chunk chunk = window.Load(0, std::max(other.preamble.size(), kPageBytes));
  return chunk.bytes.starts_with(other.preamble) && window.OffsetOf(0, other.preamble.size()) == other.data_offset;
}

}  // namespace sluice::csv
