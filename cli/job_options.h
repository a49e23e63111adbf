// The options that the commands which submit a job have in common.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/session.h"

namespace sluice {

// Which master to talk to.
struct ClusterOptions {
  RemoteOptions remote;

  void Declare(const Command& command);
  bool given() const { return !remote.address.empty(); }
  // Throws a usage Error unless both a master and a key were named.
  std::unique_ptr<Session> Connect() const;
};

// A cluster if one is named, and otherwise this process.
struct SessionOptions {
  ClusterOptions cluster;
  std::string state_folder;
  int64_t workers = 0;
  int64_t threads = 0;
  int64_t memory_bytes = 0;
  int64_t cache_bytes = 0;
  WorkflowMaker make_workflow;  // For a job that a command builds itself.

  void Declare(const Command& command);
  std::unique_ptr<Session> Open() const;
};

struct JobOptions {
  SessionOptions session;
  std::vector<std::string> params;
  std::string connections_file;
  std::string rejects;
  std::string optimizer = "heuristic";
  std::string rebalance = "on";
  std::string cache = "on";
  int64_t split_bytes = 0;
  int64_t max_states = Submission().max_states;

  void Declare(const Command& command);
  // For the commands that write.
  void DeclareRejects(const Command& command);

  // Of a workflow file, whose folder relative paths start at.
  Submission SubmissionOfFile(const std::string& path) const;
  // Of a workflow made by the command, whose relative paths start at the current folder.
  Submission SubmissionOfText(Document workflow) const;

  // Submits and waits, with a progress bar on a terminal.
  JobStatus RunToEnd(const Submission& submission) const;
  // The same, but throws the Error of a job that does not succeed.
  JobStatus RunOrThrow(const Submission& submission) const;
};

// Throws a usage Error if the file cannot be read.
Document ReadDocument(const std::string& path);

// Splits the NAME=VALUE given to `flag`.
std::pair<std::string, std::string> SplitAssignment(std::string_view flag, const std::string& text);

}  // namespace sluice
