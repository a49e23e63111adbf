#include "master/spark/process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "common/base/descriptor.h"
#include "common/base/strings.h"

namespace sluice::spark {
namespace {

constexpr int kPollMilliseconds = 50;
constexpr int kCannotStart = 127;
constexpr int64_t kLogTailBytes = 1 << 20;
constexpr size_t kLastLines = 5;
constexpr int64_t kLeastMemoryMebibytes = 512;  // Spark does not start with less.
constexpr int kPartitionsPerThread = 4;

std::vector<std::string> CommandLine(const Launch& launch, const std::string& folder, const std::string& script_path) {
  std::vector<std::string> words = {launch.program, "--master", launch.master, "--name", "sluice"};
  // The script has no use for a metastore.
  std::vector<std::string> settings = {"spark.sql.catalogImplementation=in-memory"};
  if (IsLocal(launch.master)) {
    settings.insert(settings.end(),
                    {"spark.ui.enabled=false", "spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1",
                     "spark.local.dir=" + folder,
                     Format("spark.sql.shuffle.partitions={}", kPartitionsPerThread * DefaultThreads()),
                     Format("spark.driver.memory={}m", std::max(kLeastMemoryMebibytes, launch.memory_bytes >> 20))});
  }
  for (const std::string& setting : settings) words.insert(words.end(), {"--conf", setting});
  words.insert(words.end(), {"-f", script_path});
  return words;
}

// Java reads the script, and the names of files, in its locale's encoding.
std::vector<std::string> Environment(const Launch& launch) {
  std::vector<std::string> variables = {"LC_ALL=C.UTF-8"};
  if (IsLocal(launch.master)) variables.emplace_back("SPARK_LOCAL_IP=127.0.0.1");
  const std::vector<std::string> own = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(own, [&](const std::string& set) { return set.starts_with(name); })) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// It works in `folder`, where Spark's litter is removed with the rest, and does not outlive this process.
pid_t Start(std::vector<std::string> words, std::vector<std::string> variables, const std::string& folder,
            const Descriptor& log) {
  const std::vector<char*> arguments = Pointers(words);
  const std::vector<char*> environment = Pointers(variables);
  const Descriptor nothing = Descriptor::Open("/dev/null", O_RDONLY);
  const pid_t child = fork();
  if (child < 0) ThrowErrno(ErrorKind::kFailed, "start", words[0]);
  if (child > 0) return child;
  if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && setpgid(0, 0) == 0 && chdir(folder.c_str()) == 0 &&
      dup2(nothing.number(), STDIN_FILENO) >= 0 && dup2(log.number(), STDOUT_FILENO) >= 0 &&
      dup2(log.number(), STDERR_FILENO) >= 0) {
    execve(arguments[0], arguments.data(), environment.data());
  }
  _exit(kCannotStart);
}

// The status of waitpid, or nothing if it was stopped.
std::optional<int> Await(pid_t child, const Bell& stop) {
  bool stopped = false;
  int status = 0;
  while (true) {
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended < 0) ThrowErrno(ErrorKind::kFailed, "wait for", "spark-sql");
    if (ended == child) return stopped ? std::nullopt : std::optional(status);
    pollfd bell{.fd = stop.descriptor(), .events = POLLIN};
    if (poll(&bell, 1, kPollMilliseconds) > 0 && stop.Take()) {
      stopped = true;
      kill(-child, SIGTERM);
    }
  }
}

// Spark starts its reason with a class such as [DIVIDE_BY_ZERO], among pages of stack traces.
std::string ReasonIn(const Descriptor& log) {
  std::string tail(kLogTailBytes, '\0');
  const int64_t size = lseek(log.number(), 0, SEEK_END);
  tail.resize(log.ReadAt(std::max<int64_t>(0, size - kLogTailBytes), tail.data(), tail.size()));
  std::vector<std::string> lines = absl::StrSplit(tail, '\n', absl::SkipWhitespace());
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('\t'); });
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const size_t start = line->find('[');
    if (start != std::string::npos && absl::ascii_isupper((*line)[start + 1]) && absl::StrContains(*line, "SQLSTATE")) {
      return line->substr(start);
    }
  }
  return Join(std::span(lines).last(std::min(lines.size(), kLastLines)), "\n");
}

}  // namespace

std::string FindSparkSql() {
  const char* home = std::getenv("SPARK_HOME");
  const char* path = std::getenv("PATH");
  std::vector<std::string> folders = absl::StrSplit(path == nullptr ? "" : path, ':', absl::SkipEmpty());
  if (home != nullptr && *home != '\0') folders = {Format("{}/bin", home)};
  for (const std::string& folder : folders) {
    const std::string program = std::filesystem::absolute(folder + "/spark-sql");
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  Throw(ErrorKind::kUsage,
        "cannot find spark-sql; set SPARK_HOME to Spark's folder, or unset it and add spark-sql to PATH");
}

bool IsLocal(const std::string& master) { return master == "local" || master.starts_with("local["); }

bool RunScript(const Script& script, const Launch& launch, const Bell& stop) {
  const std::string script_path = script.folder + "/script.sql";
  Descriptor::Open(script_path, O_WRONLY | O_CREAT | O_EXCL).WriteAt(0, script.text);
  const Descriptor log = Descriptor::Open(script.folder + "/spark.log", O_RDWR | O_CREAT | O_EXCL);
  const std::optional<int> status =
      Await(Start(CommandLine(launch, script.folder, script_path), Environment(launch), script.folder, log), stop);
  if (!status) return false;
  if (WIFSIGNALED(*status)) Throw(ErrorKind::kFailed, "Spark was ended by signal {}", WTERMSIG(*status));
  if (*status != 0) {
    Throw(ErrorKind::kFailed, "Spark failed with status {}: {}", WEXITSTATUS(*status), ReasonIn(log));
  }
  return true;
}

}  // namespace sluice::spark
