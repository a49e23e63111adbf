// The probe side of a hash join, against one table in memory.
#pragma once

#include <optional>
#include <vector>

#include "common/expr/evaluator.h"
#include "worker/operators/join_table.h"
#include "worker/operators/operator.h"

namespace sluice::exec {

class Prober {
 public:
  // What has become of a probe row so far.
  enum class Fate : uint8_t { kUnmatched, kMatched, kBad };

  Prober(const JoinOp& op, const JoinTable& table, const Layout& payload, const OperatorContext& context);

  // Against a table that holds every build row that these rows could match.
  void Probe(const Batch& batch);
  // Against one of several tables in turn. `fates` has an entry for each row, and is carried from table to table.
  void ProbePart(const Batch& batch, Fate* fates, bool last_table);
  // After all probing.
  void EmitUnmatchedBuild();

 private:
  // Where a column of a joined row comes from.
  struct Origin {
    enum class Side : uint8_t { kProbe, kBuild, kMark };
    Side side;
    size_t place;
  };

  std::vector<Origin> OriginsOf(const Layout& layout, const Layout& payload) const;
  // Without `probe_rows`, the probe columns pass as they are.
  Batch Assemble(const std::vector<Origin>& origins, const Batch& batch, std::optional<Rows> probe_rows,
                 Rows build_rows, const Column& mark = {}) const;

  void EmitSingleMatches(const Batch& batch);
  void JoinPairs(const Batch& batch, Fate* fates, bool pad);
  void FlushPairs(const Batch& batch, Fate* fates);
  std::vector<uint8_t> TestResidual(const Batch& batch, Fate* fates);
  void EmitVerdicts(const Batch& batch, const Fate* fates);
  void EmitPairs(const Batch& batch, std::optional<Rows> probe_rows, Rows build_rows);

  const JoinOp& op_;
  const JoinTable& table_;
  OperatorContext context_;
  Places keys_;
  std::vector<Origin> output_origins_;
  std::vector<Origin> residual_origins_;
  std::optional<Evaluator> residual_;
  std::vector<uint8_t> build_matched_;

  std::vector<uint32_t> ids_;
  // Candidate pairs. A build row of table_.rows() stands for none, and counts only if the probe row has no other.
  std::vector<uint32_t> probe_rows_;
  std::vector<uint32_t> build_rows_;
};

}  // namespace sluice::exec
