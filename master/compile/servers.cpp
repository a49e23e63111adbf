#include "master/compile/servers.h"

#include <algorithm>
#include <filesystem>

#include "common/activity/relation.h"
#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "common/connector/registry/registry.h"
#include "master/store/cursors.h"

namespace sluice {
namespace {

// A table that a read leads to.
struct Home {
  size_t target = 0;
  std::shared_ptr<const Target> table;
};

// The plan lists its sources and targets in the order of their nodes.
std::optional<Home> FirstTableAfter(const Workflow& workflow, NodeId read, const Plan& plan) {
  std::vector<bool> follows(workflow.nodes.size());
  size_t target = 0;
  for (NodeId id = 0; id < workflow.nodes.size(); ++id) {
    const Node& node = workflow.nodes[id];
    follows[id] = id == read || std::ranges::any_of(node.inputs(), [&](NodeId input) { return follows[input]; });
    if (!node.activity->traits().writes) continue;
    const auto opened = OpenTarget(plan.targets[target].spec);
    if (follows[id] && dynamic_cast<const ServerTarget*>(opened.get()) != nullptr) return Home{target, opened};
    ++target;
  }
  return std::nullopt;
}

// A cursor belongs to the table that it fills, wherever the workflow is kept. Paths of files often hold a parameter
// such as the day, so for those it belongs to the workflow.
std::string CursorName(const std::string& dataset, const Source& source, const std::optional<Home>& home,
                       const Submission& submission) {
  const std::filesystem::path file = std::filesystem::path(submission.workflow.name).filename();
  const std::string owner = home ? home->table->Describe() : (submission.folder / file).lexically_normal().string();
  return Format("{:016x}", Checksum(Format("{}\n{}\n{}", dataset, source.Describe(), owner)));
}

// Going on from the cursor would make a table that lacks all the earlier rows.
void RefuseIfTableIsGone(const Home& home, const std::string& name, const Cursor& from, bool known_to_master) {
  if (!from.value || dynamic_cast<const ServerTarget&>(*home.table).exists()) return;
  Throw(ErrorKind::kUsage,
        "{} is gone, but the cursor of {} stands at {}. To load all rows again, {}; to go on without the earlier "
        "ones, create the table",
        home.table->Describe(), Quoted(from.dataset), *from.value,
        known_to_master ? Format("run `sluice cursors reset {}`", name)
                        : Format("delete the row {} of sluice_cursors", name));
}

class Starter {
 public:
  Starter(const Workflow& workflow, const Submission& submission, const CompileContext& context, Plan& plan)
      : workflow_(workflow), submission_(submission), context_(context), plan_(plan) {}

  void Run() {
    auto planned = plan_.sources.begin();
    for (NodeId id = 0; id < workflow_.nodes.size(); ++id) {
      const ReadSpec* read = AsRead(*workflow_.nodes[id].activity);
      if (read == nullptr) continue;
      if (dynamic_cast<const ServerSource*>(read->source.get()) != nullptr) {
        // It may have been narrowed since it was bound.
        const auto server = std::dynamic_pointer_cast<const ServerSource>(OpenSource(planned->spec));
        ServerSource::Started started =
            server->incremental() ? Resume(id, *server, planned->dataset) : server->Start({});
        planned->spec = std::move(started.spec);
        if (started.release) plan_.releases.push_back(std::move(started.release));
      }
      ++planned;
    }
    for (auto& [target, moves] : moves_) {
      ConnectorSpec& spec = plan_.targets[target].spec;
      spec = dynamic_cast<const TransactionalTarget&>(*OpenTarget(spec)).WithCursors(std::move(moves));
    }
  }

 private:
  ServerSource::Started Resume(NodeId read, const ServerSource& server, const std::string& dataset) {
    const Source& source = *AsRead(*workflow_.nodes[read].activity)->source;
    const std::optional<Home> home = FirstTableAfter(workflow_, read, plan_);
    const std::string name = CursorName(dataset, source, home, submission_);
    const auto* keeper = home ? dynamic_cast<const TransactionalTarget*>(home->table.get()) : nullptr;
    if (keeper != nullptr && !keeper->can_keep_cursors()) keeper = nullptr;

    const Cursor with_master =
        DecodeCursor(context_.read_record ? context_.read_record(CursorKey(name)) : std::nullopt);
    const Cursor with_table = keeper != nullptr ? keeper->ReadCursor(name) : Cursor{};
    const Cursor& from = with_table.generation > with_master.generation ? with_table : with_master;
    if (home) RefuseIfTableIsGone(*home, name, from, with_master.generation > 0);
    ServerSource::Started started = server.Start(from);
    Cursor& next = started.next;
    next.generation = std::max(from.generation + 1, context_.now_microseconds);
    next.dataset = dataset;
    next.source = source.Describe();
    if (submission_.purpose != Purpose::kRun) return started;
    plan_.cursors.push_back({name, with_master.generation, next});
    if (keeper != nullptr) moves_[home->target].push_back({name, with_table.generation, next});
    return started;
  }

  const Workflow& workflow_;
  const Submission& submission_;
  const CompileContext& context_;
  Plan& plan_;
  std::map<size_t, std::vector<CursorMove>> moves_;  // By target.
};

template <typename Connector>
int64_t MaxConnections(const Connector& connector) {
  const auto* server = dynamic_cast<const ServerEndpoint*>(&connector);
  return server != nullptr ? server->max_connections() : INT64_MAX;
}

void LimitConnections(const Workflow& workflow, Plan& plan) {
  for (Stage& stage : plan.stages) {
    if (const ScanInput* scan = stage.SourceScan()) {
      stage.max_attempts = MaxConnections(*AsRead(*workflow.nodes[scan->activity].activity)->source);
    }
    for (const Operation& operation : stage.operations) {
      const auto* write = std::get_if<WriteOp>(&operation.op);
      if (write == nullptr) continue;
      stage.max_attempts = std::min(stage.max_attempts, MaxConnections(*OpenTarget(plan.targets[write->target].spec)));
    }
  }
}

}  // namespace

void StartServers(const Workflow& workflow, const Submission& submission, const CompileContext& context, Plan& plan) {
  LimitConnections(workflow, plan);
  Starter(workflow, submission, context, plan).Run();
}

}  // namespace sluice
