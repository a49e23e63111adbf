#include <ctime>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/base/strings.h"
#include "common/connector/mongo/mongo.h"
#include "common/text/json_writer.h"
#include "master/catalog/rights.h"
#include "master/compile/compile.h"

namespace sluice {
namespace {

constexpr int64_t kMaxShards = 64;
constexpr int64_t kPlanningMemoryBytes = int64_t{1} << 30;

struct Arguments {
  std::string place;
  std::vector<std::string> workflows;
  JobOptions job;
  ShardKeyQuestion question;
  int64_t percent = 10;
  bool json = false;
};

ShardKeyQuestion QuestionOf(const Arguments& arguments) {
  ShardKeyQuestion question = arguments.question;
  question.range_share = static_cast<double>(arguments.percent) / 100;
  if (!arguments.place.empty() || arguments.workflows.empty()) {
    const size_t mark = arguments.place.rfind('#');
    if (!IsMongoUrl(arguments.place) || mark == std::string::npos) {
      Throw(ErrorKind::kUsage,
            "name a collection, as mongodb://host/database#collection, or a --workflow that reads one");
    }
    question.url = arguments.place.substr(0, mark);
    question.collection = arguments.place.substr(mark + 1);
  }
  for (const std::string& file : arguments.workflows) {
    Submission submission = arguments.job.SubmissionOfFile(file);
    submission.purpose = Purpose::kPlan;
    const Plan plan = Compile(
        submission, {.now_microseconds = std::time(nullptr) * int64_t{1'000'000}, .memory_bytes = kPlanningMemoryBytes},
        Rights::Admin());
    for (const PlannedSource& source : plan.sources) question.scans.push_back(source.spec);
  }
  return question;
}

std::string AdviceJson(const ShardKeyAdvice& advice) {
  JsonWriter json;
  json.Object([&] {
    json.Member("collection", advice.collection);
    json.Member("shards", advice.shards);
    json.Member("sampled", advice.sampled);
    json.Key("candidates").Array(advice.candidates, [&](const ShardKeyCandidate& candidate) {
      json.Object([&] {
        json.Member("key", candidate.key);
        json.Member("kind", candidate.kind);
        json.Member("largest_share", candidate.largest_share);
        json.Member("shards_touched", candidate.shards_touched);
        json.Member("work", candidate.work);
        json.Member("warnings", candidate.warnings);
        json.Member("commands", candidate.commands);
      });
    });
  });
  return json.Take();
}

std::string AdviceText(const ShardKeyAdvice& advice) {
  Table table{.heading = {{"", "key", "kind", "fullest shard", "shards a query", "work", "warnings"}},
              .right_aligned = {true, false, false, true, true, true}};
  for (const ShardKeyCandidate& candidate : advice.candidates) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), candidate.key, candidate.kind,
                          Format("{:.0f}%", 100 * candidate.largest_share), Format("{:.1f}", candidate.shards_touched),
                          Format("{:.3f}", candidate.work), Join(candidate.warnings, "; ")});
  }
  return Format("{} on {}, from a sample of {}\n\n{}\nTo apply the first, in mongosh (--json has those of each):\n{}",
                advice.collection, CountOf(advice.shards, "shard"), CountOf(advice.sampled, "document"),
                table.ToString(), Join(advice.candidates.at(0).commands, "\n"));
}

}  // namespace

void AddAdviseCommand(const Command& program) {
  const Command advise = program.Subcommand("advise", "Gives advice on a database, and changes nothing");
  advise.RequireSubcommand();
  const Command command = advise.Subcommand("shard-key", "Ranks shard keys for a MongoDB collection");
  auto& arguments = command.Keep<Arguments>();
  ShardKeyQuestion& question = arguments.question;
  command.Argument("COLLECTION", arguments.place, "As URL#collection; by default the one that the workflows read",
                   false);
  command.Texts("--workflow", "FILE", arguments.workflows, "A workflow that reads the collection");
  command.Texts("-p,--param", "NAME=VALUE", arguments.job.params, "Sets a parameter of the workflows");
  command.Text("--connections", "FILE", arguments.job.connections_file, "Connections for the workflows");
  command.Texts("--range", "FIELD", question.range_fields, "A field of which queries ask for a range");
  command.Integer("--percent", arguments.percent, 1, 100, "The share of the documents in such a range");
  command.Texts("--equal", "FIELD", question.equality_fields, "A field of which queries ask for one value");
  command.Texts("--group", "FIELD", question.group_fields, "A field by which queries group");
  command.Integer("--shards", question.shards, 2, kMaxShards, "How many shards to plan for; the cluster's by default");
  command.Flag("--json", arguments.json, "Prints the advice as one JSON object");
  command.Examples({"sluice advise shard-key --workflow daily.yaml",
                    "sluice advise shard-key mongodb://db1/post#parcels --range date --group name --shards 4"});
  command.OnRun([&arguments] {
    const ShardKeyAdvice advice = Mongo().advise_shard_key(QuestionOf(arguments));
    PrintResult(arguments.json ? AdviceJson(advice) : AdviceText(advice));
    return kExitDone;
  });
}

}  // namespace sluice
