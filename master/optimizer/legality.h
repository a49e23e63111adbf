// When two neighbours may change places. Everything is decided from column ids and traits.
#pragma once

#include "master/optimizer/state.h"

namespace sluice::optimizer {

// An activity as the rows of one of its inputs meet it. Seen so, a join is a unary activity that adds the other
// input's columns, and one rule serves SWA, FAC and DIS.
struct Passage {
  Passage(const State& state, NodeId id, size_t side = 0);

  const Activity& activity;
  const Profile& profile;
  const ColumnTable& columns;
  size_t side;
  ColumnSet makes;
  const ColumnSet* other_input = nullptr;  // Of a binary activity.
  bool drops_rows;
  bool repeats_rows;
  bool sets_rows_aside;  // It can fail, and the run then goes on without the row.
  bool checks;           // It must see exactly the rows that it sees as written.
};

// Whether `second`, which reads `first`, could come before it, if they were neighbours.
bool MayExchange(const Passage& first, const Passage& second);

// Whether values of these columns that compare equal are the same in every respect, unlike 0.0 and -0.0.
bool EqualMeansSame(const ColumnTable& columns, const ColumnSet& ids);

// A semi or anti join: to its first input, a filter.
bool IsSieve(const Activity& activity);

}  // namespace sluice::optimizer
