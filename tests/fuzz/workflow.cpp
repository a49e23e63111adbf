// Fuzzes YAML workflows, from their text to a plan.
#include "tests/fuzz/folder.h"
#include "tests/fuzz/target.h"

void sluice::fuzz::TryInput(std::string_view input) {
  EncodedPlanOf({.workflow = {"job.yaml", std::string(input)}, .purpose = Purpose::kPlan});
}
