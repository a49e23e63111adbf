// The running form of an expression: a tree of nodes, each with its own scratch memory.
#pragma once

#include <memory>
#include <vector>

#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice::expr {

// The rows that a node computes. Its result and its errors count them from 0.
struct Frame {
  const Batch& batch;
  size_t rows = batch.rows;
  const uint32_t* selection = nullptr;  // Their places in the batch; null for all of it.
};

class Node {
 public:
  virtual ~Node() = default;

  // Never throws for a row. A row that has an error may hold any value.
  virtual Column Evaluate(const Frame& frame, RowErrors& errors) = 0;

  // On some rows of the frame, ascending. The result has only those, and the errors count in the whole frame.
  Column EvaluateOn(const Frame& frame, Rows rows, RowErrors& errors);

  // Moves to `kept` those of `rows` for which this condition is true.
  void Partition(const Frame& frame, std::vector<uint32_t>& rows, std::vector<uint32_t>& kept, RowErrors& errors);

  // Set where computing all rows takes less than picking some, and can cause no error.
  bool is_trivial = false;
};

using NodePtr = std::unique_ptr<Node>;
using Nodes = std::vector<NodePtr>;

// basic_nodes.cpp
NodePtr MakeColumnNode(size_t index);
NodePtr MakeLiteralNode(const Value& value);
// Runs the call's kernel.
NodePtr MakeKernelNode(const ExprPtr& call, Nodes arguments);
// The body reads the element, and then the `captured` columns.
NodePtr MakeLambdaNode(const Expr& call, NodePtr list, Nodes captured, NodePtr body);

// conditional_nodes.cpp: and, or, case, coalesce and try.
NodePtr MakeConditionalNode(const Expr& call, Nodes arguments);

// memo_node.cpp. `function` reads only the key, as the one column of its batch.
NodePtr MakeMemoNode(const Type& result, NodePtr key, NodePtr function);

// exact_node.cpp. The root is an ExactStep; `leaves` are the operands below it, from left to right, that are neither
// steps nor constants with a value.
NodePtr MakeExactNode(const ExprPtr& root, Nodes leaves);

}  // namespace sluice::expr
