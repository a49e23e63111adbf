// The least and greatest value of a column chunk, as its footer entry states them.
#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "common/connector/parquet/shape.h"

namespace sluice::parquet_io {

// In PLAIN encoding, without a length. Where a value was too long, they are only bounds.
struct Extremes {
  std::string least;
  std::string greatest;
  bool exact = true;

  static auto Fields(auto& self) { return std::tie(self.least, self.greatest, self.exact); }
};

class ExtremesTracker {
 public:
  // The leaf outlives the tracker.
  explicit ExtremesTracker(const Leaf& leaf) : leaf_(leaf) {}

  // Takes values as ToStored gives them.
  void Add(const Column& values);
  // Starts again. Gives nothing if there were no values, or a NaN, which readers would order in different ways.
  std::optional<Extremes> Finish();

 private:
  template <typename T>
  void AddNumbers(const Column& values);
  template <typename Less>
  void AddTexts(const Column& values, Less less);

  const Leaf& leaf_;
  std::optional<Extremes> extremes_;
  bool unordered_ = false;
};

}  // namespace sluice::parquet_io
