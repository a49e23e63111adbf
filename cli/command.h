// The command line, as each command declares it. CLI11 stays behind this header.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace sluice {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitMistake = 2;

// The words that a command takes, for shells to complete.
struct CommandOutline {
  struct Switch {
    std::vector<std::string> names;  // With their dashes.
    bool takes_value = false;
    std::vector<std::string> choices;
  };

  std::vector<std::string> path;  // From "sluice" on.
  std::vector<std::string> subcommands;
  std::vector<Switch> options;
};

// A handle on the program or one of its commands. Variables given to it must outlive the parse, so a command keeps
// them in what Keep returns. Their values at the time are the defaults.
class Command {
 public:
  Command Subcommand(const std::string& name, const std::string& help) const;
  // For a command such as `views`, which does nothing without one of its own subcommands.
  void RequireSubcommand() const;

  template <typename Arguments>
  Arguments& Keep() const {
    auto arguments = std::make_shared<Arguments>();
    kept_->push_back(arguments);
    return *arguments;
  }

  void Argument(const std::string& name, std::string& value, const std::string& help, bool required = true) const;

  // `names` is like "-p,--param", and `placeholder` like "DIR". `variable` is the environment's stand-in, if any.
  void Text(const std::string& names, const std::string& placeholder, std::string& value, const std::string& help,
            const std::string& variable = "") const;
  // May be repeated.
  void Texts(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
             const std::string& help) const;
  void Integer(const std::string& names, int64_t& value, int64_t least, int64_t most, const std::string& help) const;
  void Seconds(const std::string& names, double& value, const std::string& help) const;
  // Takes 2GB, 200MB, 1.5GiB or a number of bytes.
  void Bytes(const std::string& names, int64_t& value, const std::string& help) const;
  void Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help) const;
  void Flag(const std::string& names, bool& value, const std::string& help) const;

  void Examples(const std::vector<std::string>& lines) const;

  // Of this command and all below it.
  std::vector<CommandOutline> Outlines() const;

  // What the command does, giving the exit status. An Error that it throws is printed, and sets the status.
  void OnRun(std::function<int()> action) const;

 private:
  friend int RunCommandLine(int argc, char** argv, const std::function<void(const Command&)>& declare);

  Command(CLI::App* app, std::vector<std::shared_ptr<void>>* kept, std::function<int()>* chosen)
      : app_(app), kept_(kept), chosen_(chosen) {}

  CLI::App* app_;
  std::vector<std::shared_ptr<void>>* kept_;
  std::function<int()>* chosen_;
};

// Parses the arguments, runs the chosen command, and returns the exit status.
int RunCommandLine(int argc, char** argv, const std::function<void(const Command&)>& declare);

// Results go to stdout, and everything else to stderr. Both add the line end.
void PrintResult(std::string_view text);
void PrintMessage(std::string_view text);

}  // namespace sluice
