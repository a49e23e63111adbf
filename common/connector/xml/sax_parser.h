// libxml2's streaming parser, set up so that it reads nothing but the file: no DTD and no outside entity.
#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>

#include "common/io/input_file.h"

struct _xmlParserCtxt;

namespace sluice::xml {

inline constexpr size_t kMaxDepth = 200;

// The parts are interned: one parser gives equal names equal pointers. The prefix and the URI may be null.
struct SaxName {
  const char* local = nullptr;
  const char* prefix = nullptr;
  const char* uri = nullptr;
};

// The events may throw. For one thread.
class SaxParser {
 public:
  // With `transcoded`, the text is UTF-8 whatever it declares.
  SaxParser(InputFile& file, bool transcoded);
  SaxParser(const SaxParser&) = delete;
  SaxParser& operator=(const SaxParser&) = delete;
  virtual ~SaxParser();

  // Reads a few kilobytes and calls the events. False if the file has ended. Throws if it is not well formed.
  bool ParseMore();
  int64_t bytes_parsed() const { return bytes_parsed_; }

 protected:
  virtual void OnStart(const SaxName& name) = 0;
  virtual void OnEnd() = 0;
  // Right after the start of its element, and only if wants_content().
  virtual void OnAttribute(const SaxName& /*name*/, std::string_view /*value*/) {}
  virtual void OnText(std::string_view /*text*/) {}
  // Some text is missing from the current element, since it would have had to come from outside.
  virtual void OnMissingText(const std::string& /*reason*/) {}
  virtual bool wants_content() const { return false; }

  struct Position {
    int64_t line = 0;
    int64_t offset = -1;  // -1 unless the file is UTF-8.
  };
  Position position() const;
  [[noreturn]] void Fail(std::string_view reason) const;

 private:
  struct Events;

  void StartElement(const SaxName& name, std::span<const unsigned char*> attributes);
  void AppendExpanded(std::string_view value, std::string& out) const;

  InputFile& file_;
  _xmlParserCtxt* context_ = nullptr;
  std::string chunk_;
  int64_t bytes_parsed_ = 0;
  int64_t last_event_at_ = 0;
  size_t depth_ = 0;
  bool is_blank_ = true;
  bool is_utf8_ = true;
  bool transcoded_;
  std::string missing_text_;  // Noticed before the start of the element that lacks it.
  std::exception_ptr failure_;
};

}  // namespace sluice::xml
