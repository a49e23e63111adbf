#include "cli/job_options.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "cli/progress.h"
#include "cli/summary.h"
#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "master/parse/diagnostics.h"
#include "master/parse/document.h"

namespace sluice {
namespace {

constexpr size_t kMaxDocumentBytes = 16 << 20;
constexpr int64_t kMaxThreads = 1024;

// What the S3 connector reads of the client's environment.
constexpr const char* kStorageVariables[] = {"AWS_ACCESS_KEY_ID",  "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                             "AWS_REGION",         "AWS_DEFAULT_REGION",    "AWS_ENDPOINT_URL",
                                             "AWS_ENDPOINT_URL_S3"};

OptimizerMode ModeNamed(const std::string& name) {
  if (name == "off") return OptimizerMode::kOff;
  if (name == "greedy") return OptimizerMode::kGreedy;
  return name == "exhaustive" ? OptimizerMode::kExhaustive : OptimizerMode::kHeuristic;
}

CacheMode CacheModeNamed(const std::string& name) {
  if (name == "off") return CacheMode::kOff;
  return name == "lru" ? CacheMode::kByRecency : CacheMode::kByGain;
}

std::map<std::string, std::string> NamedEnvironment(const Submission& submission) {
  std::vector<std::string> names(std::begin(kStorageVariables), std::end(kStorageVariables));
  for (const Document* document : {&submission.workflow, &submission.connections}) {
    for (std::string& name : EnvironmentNames(document->text)) names.push_back(std::move(name));
  }
  std::map<std::string, std::string> environment;
  for (const std::string& name : names) {
    if (const char* value = std::getenv(name.c_str())) environment[name] = value;
  }
  return environment;
}

}  // namespace

void ClusterOptions::Declare(const Command& command) {
  command.Text("--master", "HOST:PORT", remote.address, "The cluster's master", "SLUICE_MASTER");
  command.Text("--key", "FILE", remote.key_file, "Your key for that master", "SLUICE_KEY");
}

std::unique_ptr<Session> ClusterOptions::Connect() const {
  if (!given()) Throw(ErrorKind::kUsage, "name the cluster with --master HOST:PORT, or set SLUICE_MASTER");
  if (remote.key_file.empty()) {
    Throw(ErrorKind::kUsage,
          "--master needs --key FILE (or SLUICE_KEY), such as admin.key in the master's state folder");
  }
  return std::make_unique<Session>(remote);
}

void SessionOptions::Declare(const Command& command) {
  cluster.Declare(command);
  command.Text("--state", "DIR", state_folder, "Without a cluster: where metadata is kept [$XDG_STATE_HOME/sluice]");
  command.Integer("--workers", workers, 1, kMaxThreads, "Without a cluster: workers in this process [1]");
  command.Integer("--threads", threads, 1, kMaxThreads, "Without a cluster: threads of each worker [all cores in all]");
  command.Bytes("--memory", memory_bytes, "Without a cluster: the memory limit of this process, such as 2GB");
  command.Bytes("--cache-size", cache_bytes, "Without a cluster: the most that the cache keeps on disk [2GB]");
}

std::unique_ptr<Session> SessionOptions::Open() const {
  if (cluster.given()) return cluster.Connect();
  return std::make_unique<Session>(EmbeddedOptions{state_folder, static_cast<int>(workers), static_cast<int>(threads),
                                                   memory_bytes, cache_bytes, make_workflow});
}

void JobOptions::Declare(const Command& command) {
  command.Texts("-p,--param", "NAME=VALUE", params, "Sets a parameter of the workflow");
  command.Text("--connections", "FILE", connections_file, "A YAML file of database connections");
  session.Declare(command);
  command.Choice("--optimizer", optimizer, {"heuristic", "exhaustive", "greedy", "off"}, "How to search for a plan");
  command.Integer("--max-states", max_states, 1, 1'000'000, Format("The budget of exhaustive search [{}]", max_states));
  command.Choice("--rebalance", rebalance, {"on", "off"}, "Whether idle workers take over part of running tasks");
  command.Choice("--cache", cache, {"on", "off", "lru"},
                 "Whether rows that are often computed are kept and used again");
  command.Integer("--split-bytes", split_bytes, 1, INT64_MAX, "Reads inputs in ranges of this size, for tests");
}

void JobOptions::DeclareRejects(const Command& command) {
  command.Text("--rejects", "FILE", rejects, "Sets bad rows aside there, rather than failing");
}

Submission JobOptions::SubmissionOfFile(const std::string& path) const {
  Submission submission = SubmissionOfText(ReadDocument(path));
  submission.folder = std::filesystem::absolute(path).parent_path();
  return submission;
}

Submission JobOptions::SubmissionOfText(Document workflow) const {
  Submission submission{.workflow = std::move(workflow),
                        .folder = std::filesystem::current_path(),
                        .optimizer = ModeNamed(optimizer),
                        .rebalance = rebalance == "on",
                        .cache = CacheModeNamed(cache),
                        .split_bytes = split_bytes,
                        .max_states = max_states};
  // A path on the command line starts where it was typed, not at the workflow.
  const bool is_local = !rejects.empty() && rejects.find("://") == std::string::npos;
  submission.rejects = is_local ? std::filesystem::absolute(rejects).string() : rejects;
  if (!connections_file.empty()) submission.connections = ReadDocument(connections_file);
  for (const std::string& param : params) {
    auto [name, value] = SplitAssignment("-p", param);
    submission.params[name] = std::move(value);
  }
  submission.environment = NamedEnvironment(submission);
  return submission;
}

JobStatus JobOptions::RunToEnd(const Submission& submission) const {
  const auto opened = session.Open();
  Progress progress;
  return opened->Wait(opened->Submit(submission), [&](const JobStatus& status) { progress.Show(status); });
}

JobStatus JobOptions::RunOrThrow(const Submission& submission) const {
  JobStatus status = RunToEnd(submission);
  if (status.state != JobState::kSucceeded) {
    throw Error(status.usage_mistake ? ErrorKind::kUsage : ErrorKind::kFailed, SummaryText(status));
  }
  return status;
}

Document ReadDocument(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (!file) ThrowErrno(ErrorKind::kUsage, "open", WithoutSecrets(path));
  Document document{path};
  // Read in sequence, so that a pipe works too.
  char chunk[1 << 16];
  while (const ssize_t got = read(file.number(), chunk, sizeof(chunk))) {
    if (got < 0) ThrowErrno(ErrorKind::kUsage, "read", path);
    document.text.append(chunk, static_cast<size_t>(got));
    if (document.text.size() > kMaxDocumentBytes) {
      Throw(ErrorKind::kUsage,
            "{} is over {} MiB, which is too large for a workflow; to load a data file, use sluice copy", path,
            kMaxDocumentBytes >> 20);
    }
  }
  return document;
}

std::pair<std::string, std::string> SplitAssignment(std::string_view flag, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    Throw(ErrorKind::kUsage, "{} takes NAME=VALUE, not {}", flag, Quoted(WithoutSecrets(text)));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace sluice
