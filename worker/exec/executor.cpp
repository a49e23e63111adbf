#include "worker/exec/executor.h"

#include <algorithm>
#include <map>
#include <new>
#include <utility>

#include "common/connector/registry/registry.h"
#include "common/expr/binder.h"
#include "common/plan/sifting.h"
#include "worker/exec/endpoints.h"
#include "worker/exec/exchange_sender.h"
#include "worker/exec/pipeline.h"
#include "worker/exec/shared_cache.h"
#include "worker/operators/join.h"

namespace sluice {
namespace exec {
namespace {

// What the attempts of a job share on one worker.
struct Job {
  std::shared_ptr<const Plan> plan;
  std::string run;
  MemoryBudget& memory;
  std::string scratch_folder;
  int threads;
  std::vector<StageShape> shapes;

  std::once_flag cache_prepared;
  SharedCache<Source> sources;
  SharedCache<Target> targets;
  SharedCache<RangeBounds> range_bounds;
  SharedCache<BuildSide> broadcasts;  // By stage, in the high half of the key, and operation.
};

class Attempt {
 public:
  Attempt(Job& job, const AttemptSpec& spec, AttemptControl& control, ExchangeIo& exchanges, const CacheAccess& cache,
          AttemptResult& result)
      : job_(job),
        plan_(*job.plan),
        stage_(plan_.stages[spec.stage]),
        shape_(job.shapes[spec.stage]),
        spec_(spec),
        control_(control),
        exchanges_(exchanges),
        cache_(cache),
        result_(result),
        workspace_{job.memory, job.threads, job.scratch_folder, control.cancelled, control.batches},
        read_context_{control.range, spec.known_seam, job.memory, result.counters},
        unit_(control.range.range().begin) {}

  // Whether or not it has failed.
  ~Attempt() {
    if (reader_) result_.seams = reader_->seams();
    result_.spilled_bytes = workspace_.spilled_bytes;
  }

  void Run() {
    if (job_.memory.used_bytes() > job_.memory.limit_bytes() / 4) {
      job_.broadcasts.Evict([&](uint64_t key) { return key >> 32 != spec_.stage; });
    }
    result_.activities.resize(plan_.activities.size());
    BadRows bad_rows(OpenStager());
    OpenOutputs();
    const auto* scan = std::get_if<ScanInput>(&stage_.input);
    const auto factory = [this](size_t operation, const OperatorContext& context) {
      return std::visit([&](const auto& op) { return Make(op, operation, context); }, stage_.operations[operation].op);
    };
    Pipeline pipeline(stage_, shape_, factory, workspace_, bad_rows, result_);
    if (scan != nullptr) {
      RunScan(*scan, pipeline, bad_rows);
    } else {
      RunBuckets(std::get<ExchangeInput>(stage_.input).exchange, pipeline);
    }
    for (auto& [operation, output] : writes_) {
      pipeline.Charge(operation, [&, &write = output] {
        result_.receipts.push_back({write.target, write.rows, write.writer->Finish()});
      });
    }
    for (auto& [exchange, sender] : senders_) {
      result_.outputs.push_back({exchange, sender.Finish()});
      if (sender.disk_bytes() > 0) result_.counters[kShuffleDiskCounter] += sender.disk_bytes();
    }
    for (auto& [fill, writer] : keepers_) {
      if (std::optional<CachePart> part = writer.Finish()) result_.kept[fill] = std::move(*part);
    }
    bad_rows.Finish(result_);
  }

 private:
  struct OpenWrite {
    uint32_t target;
    std::unique_ptr<Writer> writer;
    int64_t rows = 0;
  };

  const Target& TargetAt(size_t index) {
    const ConnectorSpec& spec = index < plan_.targets.size() ? plan_.targets[index].spec : plan_.rejects->target;
    return *job_.targets.Get(index, workspace_, [&] { return OpenTarget(spec); });
  }

  std::unique_ptr<RejectStager> OpenStager() {
    if (!plan_.rejects || stage_.only_fills) return nullptr;
    const size_t index = plan_.targets.size();
    return std::make_unique<RejectStager>(TargetAt(index).ScratchFolder(StagingIdOf(job_.run, index)), spec_.attempt);
  }

  // Every output is opened, even if no row comes: a writer may have to tell others that its range is done.
  void OpenOutputs() {
    for (size_t i = 0; i < stage_.operations.size(); ++i) {
      if (const auto* write = std::get_if<WriteOp>(&stage_.operations[i].op)) {
        const WriteContext context{StagingIdOf(job_.run, write->target), spec_.attempt, spec_.stage, control_.range,
                                   job_.memory};
        writes_.emplace(i, OpenWrite{write->target, TargetAt(write->target).Open(context)});
      } else if (const auto* keep = std::get_if<KeepOp>(&stage_.operations[i].op)) {
        std::call_once(job_.cache_prepared, [this] { cache_.folder.Prepare(); });
        keepers_.try_emplace(keep->fill, cache_, Format("{}-{}-{}", job_.run, keep->fill, spec_.attempt));
      }
    }
    for (const ExchangeId id : stage_.Writes()) {
      const Exchange& exchange = plan_.exchanges[id];
      std::shared_ptr<const RangeBounds> bounds;
      if (exchange.kind == Exchange::Kind::kRange && exchange.buckets > 1) {
        bounds = job_.range_bounds.Get(id, workspace_, [&] {
          return std::make_shared<RangeBounds>(FindRangeBounds(exchange, exchanges_, workspace_));
        });
      }
      senders_.try_emplace(id, exchange, exchanges_.OpenWriter(id), std::move(bounds), workspace_);
    }
  }

  template <typename Op>
  std::unique_ptr<Operator> Make(const Op& op, size_t /*operation*/, const OperatorContext& context) {
    return MakeOperator(op, context);
  }

  std::unique_ptr<Operator> Make(const LoadOp& op, size_t /*operation*/, const OperatorContext& context) {
    return MakeLoad(op, std::get<ScanInput>(stage_.input).request, reader_, context);
  }

  std::unique_ptr<Operator> Make(const WriteOp& /*op*/, size_t operation, const OperatorContext& context) {
    OpenWrite& write = writes_.at(operation);
    return MakeWrite(*write.writer, write.rows, context);
  }

  std::unique_ptr<Operator> Make(const ExchangeOp& op, size_t /*operation*/, const OperatorContext& context) {
    ExchangeSender& sender = senders_.at(op.exchange);
    return MakeSend(
        [this, &sender](const Batch& batch) {
          sender.Send(batch, static_cast<double>(unit_) / static_cast<double>(stage_.units));
        },
        context);
  }

  std::unique_ptr<Operator> Make(const KeepOp& op, size_t /*operation*/, const OperatorContext& context) {
    return MakeKeep(keepers_.at(op.fill), context);
  }

  std::unique_ptr<Operator> Make(const JoinOp& op, size_t operation, const OperatorContext& context) {
    const Exchange& exchange = plan_.exchanges[op.build];
    const bool broadcast = exchange.buckets == 1;
    const BuildRequest request{
        .columns = exchange.columns,
        .read =
            [&](const auto& take) { exchanges_.Read(op.build, broadcast ? 0 : static_cast<uint32_t>(unit_), take); },
        .shared = broadcast,
        .may_spill = !shape_.operations[operation].feeds_load};
    const auto build = [&] { return BuildJoin(op, request, context); };
    const uint64_t key = uint64_t{spec_.stage} << 32 | operation;
    const auto side = broadcast && stage_.units > 1 ? job_.broadcasts.Get(key, workspace_, build) : build();
    if (const auto span = KeySpanOf(*side); span && !op.nulls_match) key_spans_[operation] = *span;
    return MakeJoin(op, side, context);
  }

  // Once the joins have their tables, the reader can skip what lies outside their keys.
  ScanRequest SiftedRequest(ScanRequest request) const {
    for (const auto& [operation, column] : SiftingJoins(stage_)) {
      const auto span = key_spans_.find(operation);
      if (span == key_spans_.end()) continue;
      for (const auto& [comparison, bound] : {std::pair(">=", span->second.first), {"<=", span->second.second}}) {
        request.filters.push_back(
            MakeCall(comparison, {MakeColumn(column), MakeLiteral(Value::Integer(column.type, bound))}));
      }
    }
    return request;
  }

  void RunScan(const ScanInput& scan, Pipeline& pipeline, BadRows& bad_rows) {
    const PlannedSource& source = plan_.sources[scan.source];
    pipeline.Start();
    request_ = SiftedRequest(scan.request);
    const auto open_source = [&] { return OpenSource(source.spec); };
    reader_ = scan.cached ? OpenCacheReader(scan, cache_, control_.range)
                          : job_.sources.Get(scan.source, workspace_, open_source)->Open(request_, read_context_);
    std::vector<BadRecord> bad_records;
    for (bool more = true; more; bad_records.clear()) {
      if (!pipeline.wants_rows()) {
        control_.range.Claim(stage_.units);
        result_.ended_early = true;
        break;
      }
      const std::optional<size_t> rows = reader_->Next(bad_records);
      more = rows.has_value();
      unit_ = std::max(unit_, control_.range.claimed() - 1);
      CountRead(scan.activity, rows.value_or(0), bad_records.size());
      for (BadRecord& record : bad_records) {
        bad_rows.Add(
            {scan.activity, source.position_base + record.position, std::move(record.column), std::move(record.reason)},
            OnFail::kReject);
      }
      pipeline.Push(rows.value_or(0) > 0 ? BlockOf(scan, *rows) : Batch());
      control_.rows_out.Offer(result_.activities);
    }
    pipeline.Finish();
  }

  void CountRead(uint32_t activity, size_t good_rows, size_t bad_records) {
    const auto rows = static_cast<int64_t>(good_rows + bad_records);
    if (stage_.SourceScan() != nullptr) {
      result_.rows_read += rows;
      control_.rows_read.fetch_add(rows, std::memory_order_relaxed);
    }
    result_.operations[0].rows_out += static_cast<int64_t>(good_rows);
    result_.operations[0].bad_rows += static_cast<int64_t>(bad_records);
    result_.activities[activity].rows_in += rows;
    if (shape_.input.counts_out) result_.activities[activity].rows_out += static_cast<int64_t>(good_rows);
  }

  // The reader's current block, before any of its columns is loaded.
  Batch BlockOf(const ScanInput& scan, size_t rows) {
    Batch block{.rows = rows};
    if (scan.position != 0) {
      Column positions = reader_->Positions(AllRows(rows));
      if (const int64_t base = plan_.sources[scan.source].position_base; base != 0) {
        const Column own = std::exchange(positions, Column::Allocate(TypeKind::kBigint, rows));
        std::transform(own.data<int64_t>(), own.data<int64_t>() + rows, positions.data<int64_t>(),
                       [base](int64_t position) { return base + position; });
      }
      block.columns.push_back(std::move(positions));
    }
    if (shape_.input.feeds_load) block.columns.push_back(ColumnOf(TypeKind::kInt, AllRows(rows)));
    return block;
  }

  void RunBuckets(ExchangeId exchange, Pipeline& pipeline) {
    for (; control_.range.Claim(unit_ + 1) > unit_; ++unit_) {
      pipeline.Start();
      exchanges_.Read(exchange, static_cast<uint32_t>(unit_), [&](const Batch& batch) {
        pipeline.Push(batch);
        control_.rows_out.Offer(result_.activities);
        return pipeline.wants_rows();
      });
      pipeline.Finish();
    }
  }

  Job& job_;
  const Plan& plan_;
  const Stage& stage_;
  const StageShape& shape_;
  const AttemptSpec& spec_;
  AttemptControl& control_;
  ExchangeIo& exchanges_;
  const CacheAccess& cache_;
  AttemptResult& result_;
  Workspace workspace_;
  ReadContext read_context_;
  int64_t unit_;  // The bucket being run, or the last unit that the reader has claimed.
  std::map<size_t, std::pair<int64_t, int64_t>> key_spans_;  // By operation.
  ScanRequest request_;
  std::unique_ptr<Reader> reader_;
  std::map<size_t, OpenWrite> writes_;  // By operation.
  std::map<ExchangeId, ExchangeSender> senders_;
  std::map<uint32_t, PartWriter> keepers_;  // By fill.
};

// Describes the exception that is being handled.
AttemptFailure CurrentFailure() {
  using Kind = AttemptFailure::Kind;
  try {
    throw;
  } catch (const BadRowFailure& error) {
    return {.kind = Kind::kBadRow, .message = error.what(), .bad_row = error.row()};
  } catch (const SchemaOutgrown& error) {
    return {.kind = Kind::kSchemaOutgrown, .message = error.what(), .hint = error.hint()};
  } catch (const InputLost& error) {
    return {.kind = Kind::kInputLost, .message = error.what(), .lost_attempt = error.attempt()};
  } catch (const CacheLost& error) {
    return {.kind = Kind::kCacheLost, .message = error.what(), .hint = error.entry()};
  } catch (const Error& error) {
    return {error.kind() == ErrorKind::kTransient ? Kind::kTransient : Kind::kFailed, error.what()};
  } catch (const std::bad_alloc&) {
    return {Kind::kTransient, "the machine has run out of memory; a lower --memory makes sluice spill to disk sooner"};
  } catch (const std::exception& error) {
    return {Kind::kFailed, error.what()};
  }
}

}  // namespace

}  // namespace exec

struct Executor::State {
  exec::Job job;
};

Executor::Executor(std::shared_ptr<const Plan> plan, std::string run, MemoryBudget& memory, std::string scratch_folder,
                   int threads)
    : state_(new State{
          {plan, std::move(run), memory, std::move(scratch_folder), std::max(threads, 1), exec::ShapesOf(*plan)}}) {}

Executor::~Executor() = default;

AttemptResult Executor::Run(const AttemptSpec& spec, AttemptControl& control, ExchangeIo& exchanges,
                            const CacheAccess& cache) {
  AttemptResult result{.stage = spec.stage};
  try {
    exec::Attempt(state_->job, spec, control, exchanges, cache, result).Run();
  } catch (const std::exception&) {
    result.failure = exec::CurrentFailure();
  }
  if (const Stage& stage = state_->job.plan->stages[spec.stage]; result.failure && stage.only_fills) {
    control.range.Claim(stage.units);
    result = {.seams = result.seams, .ended_early = true, .stage = spec.stage, .operations = {{.bad_rows = 1}}};
  }
  result.covered = control.range.range();
  return result;
}

}  // namespace sluice
