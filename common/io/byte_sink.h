// Where the bytes of an output go.
#pragma once

#include <string_view>

namespace sluice {

// Takes bytes in order.
class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void Write(std::string_view bytes) = 0;
};

}  // namespace sluice
