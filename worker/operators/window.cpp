// The window operator.
#include "worker/operators/operator.h"

namespace sluice {

std::unique_ptr<Operator> MakeOperator(const WindowOp& /*op*/, const OperatorContext& /*context*/) {
  Throw(ErrorKind::kFailed, "this build cannot run window functions");
}

}  // namespace sluice
