#include "common/connector/json/record_stream.h"

#include <simdutf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/base/strings.h"
#include "common/connector/record/json_text.h"
#include "common/text/encodings.h"

namespace sluice::json {
namespace {

constexpr size_t kHeadBytes = 16 << 10;
constexpr size_t kBlockBytes = 256 << 10;
constexpr size_t kLineSlackBytes = 4 << 10;  // Read past a range's end, for its last line.
constexpr size_t kLongestTokenBytes = 16;    // Of those that are judged by their start: words and escapes.
constexpr size_t kMaxOtherKeys = 50;
constexpr size_t kNowhere = std::string_view::npos;

// Judges by most of the first lines, since some may be broken.
bool LooksLikeLines(std::string_view head, bool expects_lines) {
  head = Trim(head.substr(head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  const bool opens_document = (head.starts_with('[') && Trim(head.substr(1)).find_first_of("{]") == 0) ||
                              Trim(head.substr(0, head.find('\n'))) == "{";
  int64_t lines = 0;
  int64_t objects = 0;
  for (size_t end = head.find('\n'); !head.empty(); end = head.find('\n')) {
    const std::string_view line = Trim(head.substr(0, end));
    lines += !line.empty();
    objects += line.starts_with('{') && line.ends_with('}');
    head.remove_prefix(end == kNowhere ? head.size() : end + 1);
  }
  return (lines > 1 && 2 * objects > lines) || (expects_lines && !opens_document);
}

// Moves the window to the file's start.
bool HasLines(Window& window, const Layout& layout) {
  window.Move(0, kHeadBytes);
  return layout.record_keys.empty() && LooksLikeLines(window.From(window.begin()), layout.expects_lines);
}

const char* LineEnd(const Window& window, const char* at) {
  const size_t found = window.From(at).find('\n');
  return found == kNowhere ? window.end() : at + found;
}

const char* Utf8End(const char* begin, const char* end) {
  return begin + simdutf::validate_utf8_with_errors(begin, end - begin).count;
}

}  // namespace

RecordStream::RecordStream(InputFile& file, const Layout& layout, RangeTracker& range, record::RecordTable* table)
    : file_(file),
      layout_(layout),
      range_(range),
      window_(file),
      is_lines_(HasLines(window_, layout)),
      parser_(table, is_lines_),
      next_(window_.begin()),
      stop_(next_),
      utf8_end_(next_) {
  const std::string_view head = window_.From(next_);
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    Throw(ErrorKind::kFailed, "{} is UTF-16; set `encoding: utf-16` to read it", file.path());
  }
  if (range.range().begin == 0) {
    if (!is_lines_ && head.starts_with(kByteOrderMark)) next_ += kByteOrderMark.size();
  } else if (is_lines_) {
    SkipToOwnLine();
  } else {
    finished_ = true;
  }
}

void RecordStream::SkipToOwnLine() {
  const Range range = range_.range();
  for (int64_t offset = range.begin - 1; offset < range.end; offset = window_.OffsetOf(window_.end())) {
    window_.Move(offset, kLineSlackBytes);
    next_ = LineEnd(window_, window_.begin());
    if (next_ != window_.end()) {
      ++next_;
      return;
    }
    if (window_.ends_file()) break;
  }
  finished_ = true;
}

void RecordStream::Refill() {
  const int64_t start = offset();
  const size_t held = window_.From(next_).size();
  if (held >= record::kMaxRecordBytes) {
    FailAt(next_,
           Format("a record is longer than the limit of {} MB{}", record::kMaxRecordBytes / 1'000'000,
                  layout_.record_keys.empty() ? "; if it holds a list of records, name its key in `record`" : ""));
  }
  size_t count = kBlockBytes;
  if (is_lines_ && file_.seekable()) {
    count = std::min<size_t>(count, std::max<int64_t>(range_.range().end - start, 0) + kLineSlackBytes);
  }
  // Doubling keeps the time for a long record in proportion.
  window_.Move(start, std::min(std::max(count, held), record::kMaxRecordBytes - held));
  next_ = window_.begin();
  utf8_end_ = Utf8End(window_.begin(), window_.end());
}

bool RecordStream::Advance() {
  if (!starved_) return true;
  if (finished_) {
    if (!found_records_ && !other_keys_.empty()) {
      Throw(ErrorKind::kUsage, "{} has no key {} for `record`{}", file_.path(), Quoted(Join(layout_.record_keys, ".")),
            DidYouMean(layout_.record_keys.back(), other_keys_));
    }
    range_.Claim(range_.range().end);
    return false;
  }
  Refill();
  starved_ = false;
  const size_t last_line_end = window_.From(next_).rfind('\n');
  stop_ = window_.ends_file() ? window_.end() : next_ + (last_line_end == kNowhere ? 0 : last_line_end + 1);
  finished_ = window_.ends_file();
  const int64_t wanted = window_.OffsetOf(stop_) + 1;
  const int64_t claimed = range_.Claim(wanted);
  if (is_lines_ && file_.seekable() && claimed < wanted) {
    stop_ = window_.At(std::max(claimed, offset()));
    finished_ = true;
  }
  return true;
}

std::string_view RecordStream::Next(std::vector<BadRecord>& bad_records) {
  const std::string_view record = is_lines_ ? NextInLines(bad_records) : NextInDocument(bad_records);
  starved_ = record.empty();
  return record;
}

std::string_view RecordStream::NextInLines(std::vector<BadRecord>& bad_records) {
  while (next_ < stop_ || in_line_) {
    const char* start = next_;
    if (*start != '{') {
      // Any line may have a byte order mark, since files are joined.
      if (window_.From(start).starts_with(kByteOrderMark)) start += kByteOrderMark.size();
      start = parser_.SkipSpaces(start);
      if (*start == '\n' || start == window_.end()) {
        next_ = start + (start != window_.end());
        in_line_ = false;
        continue;
      }
    }
    const char* const end = parser_.ParseRecord(window_.begin(), start);
    const char* const after = end == nullptr || *end == '\n' ? end : parser_.SkipSpaces(end);
    in_line_ = after != nullptr && *after == '{';
    if (after != nullptr && (*after == '\n' || in_line_ || after == window_.end())) {
      next_ = after + (*after == '\n');
      if (const std::string_view record = Accept({start, end}, bad_records); !record.empty()) return record;
      continue;
    }
    parser_.DropRecord();
    bad_records.push_back({.position = window_.OffsetOf(start),
                           .reason = end == nullptr ? Complaint(parser_.fault_at(), parser_.expected())
                                                    : Complaint(after, "the end of the line")});
    next_ = LineEnd(window_, start);
    in_line_ = true;
  }
  return {};
}

std::string_view RecordStream::NextInDocument(std::vector<BadRecord>& bad_records) {
  std::string_view record;
  while (record.empty() && Step(record, bad_records)) {
  }
  return record;
}

bool RecordStream::NeedsMore(const char* at) const {
  return !window_.ends_file() && window_.From(at).size() < kLongestTokenBytes;
}

bool RecordStream::Step(std::string_view& record, std::vector<BadRecord>& bad_records) {
  const auto fail = [&](const char* at, std::string_view expected) {
    if (!NeedsMore(at)) FailAt(at, Complaint(at, expected));
    return false;
  };
  const char* at = next_ = parser_.SkipSpaces(next_);
  if (NeedsMore(at) || (open_.empty() && at == window_.end())) return false;
  const Container outer = open_.empty() ? Container() : open_.back();
  if (!open_.empty() && *at == outer.close) {
    open_.pop_back();
    next_ = at + 1;
    return true;
  }
  if (outer.needs_comma) {
    if (*at != ',') return fail(at, Format("',' or '{}'", outer.close));
    at = parser_.SkipSpaces(at + 1);
  }

  size_t keys_matched = outer.keys_matched;
  bool is_wanted = true;
  if (outer.close == '}') {
    std::string_view key;
    if ((at = parser_.ParseKey(at, key)) == nullptr) return fail(parser_.fault_at(), parser_.expected());
    Arena arena;
    key = record::Unescape(key, arena);
    is_wanted = key == layout_.record_keys[keys_matched++];
    if (!is_wanted && other_keys_.size() < kMaxOtherKeys) other_keys_.emplace_back(key);
  }
  const bool has_arrived = is_wanted && keys_matched == layout_.record_keys.size();
  found_records_ |= has_arrived;
  const bool enters = is_wanted && (*at == '[' ? outer.close != ']' : *at == '{' && !has_arrived);
  const bool is_record = has_arrived && !enters && !(outer.close == '}' && *at == 'n');
  const char* const end = enters      ? at + 1
                          : is_record ? parser_.ParseRecord(window_.begin(), at)
                                      : parser_.SkipValue(at);
  if (end == nullptr || NeedsMore(end)) {
    if (is_record) parser_.DropRecord();
    return end == nullptr && fail(parser_.fault_at(), parser_.expected());
  }

  next_ = end;
  if (!open_.empty()) open_.back().needs_comma = true;
  if (enters) open_.push_back({.close = *at == '[' ? ']' : '}', .keys_matched = keys_matched});
  if (is_record) record = Accept({at, end}, bad_records);
  return true;
}

bool RecordStream::IsUtf8(std::string_view record) {
  if (utf8_end_ < record.data()) utf8_end_ = Utf8End(record.data(), window_.end());
  return record.data() + record.size() <= utf8_end_;
}

std::string_view RecordStream::Accept(std::string_view record, std::vector<BadRecord>& bad_records) {
  const bool is_utf8 = IsUtf8(record);
  if (is_utf8 && parser_.flaw().empty()) return record;
  parser_.DropRecord();
  bad_records.push_back(
      {.position = window_.OffsetOf(record.data()),
       .reason = is_utf8 ? parser_.flaw() : "the text is not valid UTF-8; set `encoding` if it is in another"});
  return {};
}

std::string RecordStream::Complaint(const char* at, std::string_view expected) const {
  constexpr size_t kShownBytes = 20;
  std::string_view found = window_.From(at).substr(0, kShownBytes);
  found = found.substr(0, found.find_first_of("\r\n"));
  found = {at, Utf8End(at, at + found.size())};
  if (!found.empty()) return Format("broken JSON: expected {}, found {}", expected, Quoted(found));
  if (at == window_.end()) return Format("broken JSON: expected {}, but the file ends", expected);
  return Format("broken JSON: expected {}, {}", expected,
                record::IsJsonSpace(*at) ? "but the line ends" : "found a byte that is not UTF-8");
}

void RecordStream::FailAt(const char* at, std::string_view reason) {
  Throw(ErrorKind::kFailed, "{} line {}: {}", file_.path(), LineCounter(file_).LineOf(window_.OffsetOf(at)), reason);
}

std::vector<RowOrigin> LocateRecords(InputFile& file, const Layout& layout, std::span<const int64_t> positions) {
  LineCounter counter(file);
  Window& window = counter.window();
  const bool is_lines = HasLines(window, layout);
  Parser parser(nullptr, is_lines);
  // Null if it goes on past the window.
  const auto record_end = [&](const char* start) -> const char* {
    const char* end = parser.SkipValue(start);
    if (is_lines && (end == nullptr || *parser.SkipSpaces(end) != '{')) end = LineEnd(window, start);
    return end == window.end() && !window.ends_file() ? nullptr : end;
  };
  std::vector<RowOrigin> origins;
  for (const int64_t position : positions) {
    RowOrigin& origin = origins.emplace_back(RowOrigin{.line = counter.LineOf(position)});
    if (position > window.OffsetOf(window.end())) continue;
    const char* end = record_end(window.At(position));
    for (size_t count = kBlockBytes; end == nullptr && !window.ends_file() && count < 2 * record::kMaxRecordBytes;
         count *= 2) {
      window.Move(position, count);
      end = record_end(window.begin());
    }
    if (end != nullptr) origin.raw = Trim({window.At(position), end});
  }
  return origins;
}

}  // namespace sluice::json
