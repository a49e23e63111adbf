// Guesses where a record starts in the middle of a file, which may be inside quotes. The master proves the guess.
#pragma once

#include <cstdint>

#include "common/connector/csv/layout.h"
#include "common/connector/csv/window.h"

namespace sluice::csv {

struct SeamGuess {
  int64_t offset = 0;
  bool is_plausible = false;  // The records from there on look right.
};

// The first record at or after `offset`, which is past the header.
SeamGuess GuessSeam(Window& window, const Layout& layout, int64_t offset);

}  // namespace sluice::csv
