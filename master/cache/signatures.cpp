#include "master/cache/signatures.h"

#include <sodium.h>

#include <algorithm>

#include "common/activity/relation.h"
#include "common/base/codec.h"
#include "common/expr/function.h"

namespace sluice::cache {
namespace {

template <typename... Parts>
Digest Hash(std::string_view what, const Parts&... parts) {
  Encoder encoder;
  encoder.Put(std::string(what));
  (encoder.Put(parts), ...);
  return DigestOf(encoder.Take());
}

// Another release may compute something else from the same plan.
Digest SignSource(const Node& read) {
  const Source& source = *AsRead(*read.activity)->source;
  if (!source.Fingerprint().empty()) return Hash("data " SLUICE_VERSION, source.spec());
  const Origin& origin = *read.origin;
  if (origin.max_age_microseconds == 0) return {};
  return Hash("view " SLUICE_VERSION, origin.definition, origin.dataset, source.Describe(), source.schema());
}

// Turns the signature of an operation's input into that of its output. Each operation is taken apart by a structured
// binding, so that one which gains a member does not compile until the member is signed.
class Signer {
 public:
  Signer(Signature input, const std::vector<Signature>& exchanges) : signed_(std::move(input)), exchanges_(exchanges) {}

  // `scan` is null unless the stage has one; `scanned` is the signature of the stage's input.
  Signature SignOutput(const Operation& operation, const ScanInput* scan, const Signature& scanned) {
    scan_ = scan;
    scanned_ = &scanned;
    const bool was_repeatable = !signed_.rows.empty();
    can_fail_ = operation.position != 0;
    std::visit([&](const auto& op) { Sign(op); }, operation.op);
    if (!was_repeatable || !is_repeatable_) signed_.rows.clear();
    return std::move(signed_);
  }

  // A reader may skip rows by its filters. `keeps_type` bears only on bad rows, after which nothing is cached.
  Signature SignScan(const ScanInput& scan, const Digest& source, int64_t position_base) {
    for (const auto& [field, path, column, keeps_type] : scan.request.columns) {
      signed_.columns[column.id] = Hash("field", source, field, path, column.type);
    }
    signed_.columns[scan.position] = Hash("position", source, position_base);
    if (!source.empty()) signed_.rows = Hash("scan", source, Of(scan.request.filters));
    return std::move(signed_);
  }

 private:
  template <typename... Parts>
  void ChangeRows(std::string_view what, const Parts&... parts) {
    signed_.rows = Hash(what, signed_.rows, parts...);
  }

  Digest Of(ColumnId id) const { return id == 0 ? Digest() : signed_.columns.at(id); }
  Digest Of(const ColumnRef& column) const { return Of(column.id); }
  Digest Of(const SortKey& key) const { return Hash("key", Of(key.column), key.descending, key.nulls_first); }

  Digest Of(const ExprPtr& expr) {
    if (expr == nullptr) return {};
    const auto& [kind, type, column, name, literal, arguments] = *expr;
    if (kind != Expr::Kind::kColumn) return Hash("expression", kind, type, name, literal, Of(arguments));
    return column < expr::kFirstLambdaColumn ? Of(column) : Hash("parameter", column);
  }

  Digest Of(const AggregateCall& call) {
    const auto& [function, arguments, constants, distinct, filter, order, result] = call;
    return Hash("call", function, Of(arguments), constants, distinct, Of(filter), Of(order), result.type);
  }

  template <typename Item>
  std::vector<Digest> Of(const std::vector<Item>& items) {
    std::vector<Digest> digests;
    digests.reserve(items.size());
    for (const Item& item : items) digests.push_back(Of(item));
    return digests;
  }

  Digest Evaluated(const ExprPtr& expr) {
    if (expr != nullptr) is_repeatable_ = is_repeatable_ && TraitsOf(*expr).deterministic;
    return Of(expr);
  }

  // Work that can fail counts even where it changes no row, since a run without the cache would meet its errors.
  void Sign(const LoadOp& load) {
    std::vector<Digest> loaded;
    for (const uint32_t index : load.columns) {
      const ColumnId id = scan_->request.columns[index].column.id;
      loaded.push_back(signed_.columns[id] = scanned_->columns.at(id));
    }
    if (!can_fail_) return;
    std::ranges::sort(loaded);
    ChangeRows("load", loaded);
  }

  void Sign(const ComputeOp& compute) {
    for (const auto& [column, value] : compute.columns) {
      signed_.columns[column.id] = Evaluated(value);
      if (TraitsOf(*value).can_fail) ChangeRows("compute", Of(column));
    }
  }

  void Sign(const SelectOp& select) {
    const auto& [condition, on_fail, column, reason] = select;
    ChangeRows("select", Evaluated(condition), on_fail);
  }

  void Sign(const UnnestOp& unnest) {
    const auto& [list, element, ordinal] = unnest;
    ChangeRows("unnest", Of(list));
    signed_.columns[element.id] = Hash("element", signed_.rows);
    signed_.columns[ordinal.id] = Hash("ordinal", signed_.rows);
  }

  void Sign(const JoinOp& join) {
    const auto& [kind, build, probe_keys, build_keys, nulls_match, residual, mark, build_name, only_prepares] = join;
    const Signature& other = exchanges_[build];
    is_repeatable_ = !other.rows.empty();
    const std::vector<Digest> probed = Of(probe_keys);
    for (const auto& [id, digest] : other.columns) signed_.columns[id] = Hash("built", signed_.rows, digest);
    ChangeRows("join", kind, other.rows, probed, Of(build_keys), nulls_match, Evaluated(residual));
    signed_.columns[mark.id] = Hash("mark", signed_.rows);
  }

  void Sign(const AggregateOp& aggregate) {
    const auto& [phase, keys, calls, partials] = aggregate;
    ChangeRows("aggregate", phase, Of(keys));
    for (size_t place = 0; place < calls.size(); ++place) {
      const Digest call = phase == Phase::kFinal ? Hash("final", Of(partials[place])) : Of(calls[place]);
      signed_.columns[calls[place].result.id] = Hash("result", signed_.rows, call);
      for (size_t part = 0; phase == Phase::kPartial && part < partials[place].size(); ++part) {
        signed_.columns[partials[place][part].id] = Hash("partial", signed_.rows, call, part);
      }
    }
  }

  void Sign(const FirstRowOp& first) {
    const auto& [keys, order, partial] = first;
    ChangeRows("first", Of(keys), Of(order), partial);
  }

  void Sign(const SortOp& sort) {
    const auto& [keys, offset, limit] = sort;
    ChangeRows("sort", Of(keys), offset, limit);
  }

  void Sign(const WindowOp& window) {
    const auto& [partition, order, ties, calls] = window;
    ChangeRows("window", Of(partition), Of(order), Of(ties));
    for (const auto& [call, by_rows, from, to, ignore_nulls] : calls) {
      signed_.columns[call.result.id] = Hash("over", signed_.rows, Of(call), by_rows, from, to, ignore_nulls);
    }
  }

  void Sign(const ExchangeOp& /*send*/) {}
  void Sign(const WriteOp& /*write*/) {}
  void Sign(const KeepOp& /*keep*/) {}

  Signature signed_;
  const std::vector<Signature>& exchanges_;
  const ScanInput* scan_ = nullptr;
  const Signature* scanned_ = nullptr;
  bool can_fail_ = false;
  bool is_repeatable_ = true;
};

// Adds the rows of one more producer. Only hashed buckets bear on the order of rows.
void AddProducer(const Exchange& exchange, const Layout& sent, const Signature& producer, Signature& whole) {
  for (size_t place = 0; place < sent.size(); ++place) {
    Digest& column = whole.columns[exchange.columns[place].id];
    column = Hash("sent", column, producer.columns.at(sent[place].id));
  }
  std::vector<std::pair<Digest, SortKey>> keys;
  for (const SortKey& key : exchange.keys) {
    keys.emplace_back(whole.columns.at(key.column), SortKey{0, key.descending, key.nulls_first});
  }
  const uint32_t buckets = exchange.kind == Exchange::Kind::kHash ? exchange.buckets : 0;
  const bool is_repeatable = !whole.rows.empty() && !producer.rows.empty();
  whole.rows = is_repeatable ? Hash("exchange", whole.rows, producer.rows, exchange.kind, buckets, keys) : Digest();
}

void DropOthers(Signature& signature, const Layout& kept) {
  const ColumnSet ids = SetOf(IdsOf(kept));
  std::erase_if(signature.columns, [&](const auto& column) { return !Contains(ids, column.first); });
}

}  // namespace

Digest DigestOf(std::string_view bytes) {
  Digest digest(crypto_generichash_BYTES_MIN, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr, 0);
  return digest;
}

std::vector<StageSignatures> SignPlan(const Workflow& workflow, const Plan& plan) {
  std::vector<Signature> exchanges(plan.exchanges.size(), {.rows = "no rows"});
  std::vector<StageSignatures> stages;
  for (const Stage& stage : plan.stages) {
    auto& [source, signatures] = stages.emplace_back();
    const ScanInput* scan = stage.SourceScan();
    if (scan != nullptr) source = SignSource(workflow.nodes[scan->activity]);
    signatures.push_back(scan != nullptr
                             ? Signer({}, exchanges).SignScan(*scan, source, plan.sources[scan->source].position_base)
                             : exchanges[std::get<ExchangeInput>(stage.input).exchange]);
    for (const Operation& operation : stage.operations) {
      Signature& output = signatures.emplace_back(
          Signer(signatures[operation.input + 1], exchanges).SignOutput(operation, scan, signatures.front()));
      DropOthers(output, operation.output);
      if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) {
        AddProducer(plan.exchanges[send->exchange], operation.output, output, exchanges[send->exchange]);
      }
    }
  }
  return stages;
}

}  // namespace sluice::cache
