// Writes the JSON that commands print and the master serves, without a heavy header.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/base/error.h"
#include "common/text/format.h"

namespace sluice {

class JsonWriter {
 public:
  template <typename Members>
  void Object(const Members& members) {
    Open('{');
    members();
    text_ += '}';
  }

  // An array with what `write(item)` writes for each item.
  template <typename Items, typename Write>
  void Array(const Items& items, const Write& write) {
    Open('[');
    for (const auto& item : items) write(item);
    text_ += ']';
  }

  // Names the next value, object or array.
  JsonWriter& Key(std::string_view name) {
    Put(name);
    text_ += ':';
    return *this;
  }

  template <typename T>
  void Member(std::string_view name, const T& value) {
    Key(name).Put(value);
  }

  void Put(std::string_view value) {
    Separate();
    AppendJsonString(value, text_);
  }
  template <typename T>
    requires std::is_arithmetic_v<T>
  void Put(T value) {
    Separate();
    text_ += std::isfinite(static_cast<double>(value)) ? Format("{}", value) : "null";
  }
  template <typename T>
  void Put(const std::vector<T>& values) {
    Array(values, [this](const T& value) { this->Put(value); });
  }
  template <typename T>
  void Put(const std::map<std::string, T>& values) {
    Object([&] {
      for (const auto& [name, value] : values) Member(name, value);
    });
  }

  std::string Take() { return std::move(text_); }

 private:
  void Separate() {
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') text_ += ',';
  }
  void Open(char bracket) {
    Separate();
    text_ += bracket;
  }

  std::string text_;
};

}  // namespace sluice
