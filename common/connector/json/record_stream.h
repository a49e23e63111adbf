// Finds the records of a JSON file, and hands each to the parser.
//
// A file of lines can be cut anywhere, and a broken line is one bad record. Any other file is a document: objects and
// lists of objects, one after another. It is read whole by the range that starts it, and broken syntax ends the run,
// since nothing tells where the next record starts.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/base/range.h"
#include "common/connector/json/parser.h"
#include "common/connector/json/window.h"
#include "common/connector/source.h"

namespace sluice::json {

struct Layout {
  bool expects_lines = false;            // It decides where the file's start does not.
  std::vector<std::string> record_keys;  // The `record` option: the keys that lead from the top to the records.

  static auto Fields(auto& self) { return std::tie(self.expects_lines, self.record_keys); }
};

// For one thread.
class RecordStream {
 public:
  // The table may be null. The arguments outlive the stream.
  RecordStream(InputFile& file, const Layout& layout, RangeTracker& range, record::RecordTable* table);

  // Claims and reads more, unless records are left in the window. False at the end of the range.
  bool Advance();
  // Parses the next good record in the window, and returns its text: empty if there is none.
  std::string_view Next(std::vector<BadRecord>& bad_records);

  // From here on it only checks records.
  void LeaveTable() { parser_.LeaveTable(); }

  const Window& window() const { return window_; }
  int64_t offset() const { return window_.OffsetOf(next_); }
  bool found_new_key() const { return parser_.found_new_key(); }

 private:
  // An object or list of a document that lies outside the records.
  struct Container {
    char close = 0;
    bool needs_comma = false;
    size_t keys_matched = 0;
  };

  void SkipToOwnLine();
  void Refill();
  std::string_view NextInLines(std::vector<BadRecord>& bad_records);
  std::string_view NextInDocument(std::vector<BadRecord>& bad_records);
  // Takes one bracket, member or record of a document. False if the window ends first.
  bool Step(std::string_view& record, std::vector<BadRecord>& bad_records);
  // Whether a fault or a value's end may only be the window's end.
  bool NeedsMore(const char* at) const;
  // Returns the record, or drops it as bad and returns nothing.
  std::string_view Accept(std::string_view record, std::vector<BadRecord>& bad_records);
  bool IsUtf8(std::string_view record);
  std::string Complaint(const char* at, std::string_view expected) const;
  [[noreturn]] void FailAt(const char* at, std::string_view reason);

  InputFile& file_;
  const Layout& layout_;
  RangeTracker& range_;
  Window window_;
  bool is_lines_;
  Parser parser_;
  const char* next_;
  const char* stop_;       // Lines that start before this are whole and claimed.
  const char* utf8_end_;   // The window is valid UTF-8 up to here.
  bool in_line_ = false;   // A record of this line has been taken already.
  bool starved_ = true;    // The window holds no more records.
  bool finished_ = false;  // Nor does the range.
  std::vector<Container> open_;
  // Whether `record` has led anywhere so far, and the other keys that stood in the place of its own.
  bool found_records_ = false;
  std::vector<std::string> other_keys_;
};

// As FileDecoder::Locate.
std::vector<RowOrigin> LocateRecords(InputFile& file, const Layout& layout, std::span<const int64_t> positions);

}  // namespace sluice::json
