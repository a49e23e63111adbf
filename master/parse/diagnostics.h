// Collects the mistakes in a document, to report them all at once.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "common/base/option.h"
#include "common/plan/submission.h"

namespace sluice {

// With stars for passwords and keys.
std::string WithoutSecrets(std::string line);

class Diagnostics {
 public:
  // The document outlives this.
  explicit Diagnostics(const Document& document) : document_(document) {}

  bool empty() const { return mistakes_.empty(); }
  void Report(Location location, std::string message);

  // Runs `part`. If that throws, reports the mistake (at `location` if it has no place of its own) and returns false.
  bool Attempt(Location location, const std::function<void()>& part);

  // As Option::CheckKeys, but reports every unknown key. Returns whether there was no mistake.
  bool CheckKeys(const Option& map, std::span<const OptionSpec> table);

  // Throws an Error that shows each as file:line:column with its line. Its kind is kUsage, unless all that went wrong
  // was reading the inputs.
  void ThrowIfAny() const;

 private:
  const Document& document_;
  std::vector<std::pair<Location, std::string>> mistakes_;
  size_t input_failures_ = 0;
};

}  // namespace sluice
