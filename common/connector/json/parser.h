// Checks JSON records and notes where their values lie, without converting any.
//
// Records mostly repeat the keys and punctuation of the one before. So each member remembers the bytes that followed
// its value last time (`,"user_id":`) and where they led, and a record like the last takes one comparison a key.
// Numbers stay text, which is what keeps a 20-digit id whole.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/connector/record/record_table.h"

namespace sluice::json {

inline constexpr int kMaxDepth = 500;

// The text that it is given ends with a zero byte, and Buffer::kPadding more are readable. For one thread.
class Parser {
 public:
  // Without a table it only checks. With `one_line`, a line end is no space, and so ends a record.
  Parser(record::RecordTable* table, bool one_line);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  // Adds the value at `at` to the table as a record, with slots that count from `text`. Returns its end, or null if
  // it is not JSON. Even then it has added a row.
  const char* ParseRecord(const char* text, const char* at);
  // Takes back the row of the last record.
  void DropRecord();
  // From here on it only checks.
  void LeaveTable();

  // The end of the value at `at`, or null if it is not JSON.
  const char* SkipValue(const char* at) { return Skip(at, 0); }
  const char* SkipSpaces(const char* at) const;
  // Gives a member's key, still escaped, and returns where its value starts, or null.
  const char* ParseKey(const char* at, std::string_view& key);

  // After a null result: where the text stopped being JSON, and what should have stood there.
  const char* fault_at() const { return fault_at_; }
  std::string_view expected() const { return expected_; }

  // Why the last record, though well formed, cannot be a row. Empty if it can.
  const std::string& flaw() const { return flaw_; }
  // Whether the last record has a key that the table lacks, and should show.
  bool found_new_key() const { return found_new_key_; }

 private:
  struct Member;
  struct Gap;

  const char* ParseObject(const char* at, Member& object, record::Slot* row);
  const char* ParseList(const char* at, Member& list, record::Slot& slot);
  const char* ParseValue(const char* at, Member& member, record::Slot* row);
  const char* ParseOtherValue(const char* at, Member& member, record::Slot* row);
  // Parses from the end of one member (or from the opening brace) to the value of the next, and remembers it in `gap`.
  const char* ParseGap(const char* at, Member& object, Gap& gap);

  const char* Skip(const char* at, int depth);
  const char* SkipNested(const char* at, int depth);
  // From the first special byte of a string.
  const char* SkipStringRest(const char* at);
  const char* SkipUnitEscape(const char* at);
  const char* SkipNumber(const char* at);
  const char* SkipWord(const char* at);
  const char* Fail(const char* at, std::string_view expected);
  void FlawRepeatedKey(const Member& member);

  std::unique_ptr<Member> root_;
  bool one_line_;
  const char* text_ = nullptr;
  const char* fault_at_ = nullptr;
  std::string_view expected_;
  std::string flaw_;
  bool found_new_key_ = false;
};

}  // namespace sluice::json
