// Completion scripts for shells, made from the commands as they are declared.
#include "cli/commands.h"
#include "common/base/error.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

using Outlines = std::vector<CommandOutline>;

// It matches "COMMAND/PREVIOUS WORD/CURRENT WORD". Where it offers nothing, the shell offers files.
constexpr const char* kBashScript = R"script(_sluice() {{
  local chosen=sluice current=${{COMP_WORDS[COMP_CWORD]}} offers= index
  for ((index = 1; index < COMP_CWORD; index++)); do
    case "$chosen ${{COMP_WORDS[index]}}" in
      {}) chosen="$chosen ${{COMP_WORDS[index]}}" ;;
    esac
  done
  case "$chosen/${{COMP_WORDS[COMP_CWORD-1]}}/$current" in
{}  esac
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}}
complete -o default -F _sluice sluice
)script";

std::string BashCases(const CommandOutline& command) {
  std::string cases;
  const auto add = [&](const std::string& rest, const std::vector<std::string>& offers) {
    cases += Format("    '{}'/{}*) offers='{}' ;;\n", Join(command.path, " "), rest, Join(offers, " "));
  };
  std::vector<std::string> all_names;
  for (const CommandOutline::Switch& option : command.options) {
    for (const std::string& name : option.names) {
      all_names.push_back(name);
      if (option.takes_value) add(name + "/", option.choices);
    }
  }
  add("*/-", all_names);
  if (!command.subcommands.empty()) add("", command.subcommands);
  return cases;
}

std::string BashScript(const Outlines& commands) {
  std::vector<std::string> paths;
  std::string cases;
  for (const CommandOutline& command : commands) {
    paths.push_back(Format("'{}'", Join(command.path, " ")));
    cases += BashCases(command);
  }
  return Format(kBashScript, Join(paths, " | "), cases);
}

std::string ZshScript(const Outlines& commands) {
  return "autoload -U +X bashcompinit && bashcompinit\n" + BashScript(commands);
}

std::string FishLines(const CommandOutline& command) {
  std::vector<std::string> conditions;
  for (size_t depth = 1; depth < command.path.size(); ++depth) {
    conditions.push_back("__fish_seen_subcommand_from " + command.path[depth]);
  }
  const std::string subcommands = Join(command.subcommands, " ");
  if (!subcommands.empty()) conditions.push_back("not __fish_seen_subcommand_from " + subcommands);
  const std::string start = Format("complete -c sluice -n '{}'", Join(conditions, "; and "));
  std::string lines = subcommands.empty() ? "" : Format("{} -f -a '{}'\n", start, subcommands);
  for (const CommandOutline::Switch& option : command.options) {
    lines += start;
    for (const std::string& name : option.names) {
      lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!option.choices.empty()) lines += Format(" -f -a '{}'", Join(option.choices, " "));
    lines += option.takes_value ? " -r\n" : "\n";
  }
  return lines;
}

std::string FishScript(const Outlines& commands) {
  std::string script;
  for (const CommandOutline& command : commands) script += FishLines(command);
  return script;
}

}  // namespace

void AddCompletionCommand(const Command& program) {
  const Command command = program.Subcommand("completion", "Print a script that completes sluice's words in a shell");
  command.RequireSubcommand();
  const auto add = [&](const std::string& shell, std::string (*script)(const Outlines&), const std::string& use) {
    command.Subcommand(shell, use).OnRun([program, script] {
      PrintResult(script(program.Outlines()));
      return kExitDone;
    });
  };
  add("bash", BashScript, "In ~/.bashrc: source <(sluice completion bash)");
  add("zsh", ZshScript, "In ~/.zshrc, after compinit: source <(sluice completion zsh)");
  add("fish", FishScript, "In config.fish: sluice completion fish | source");
}

}  // namespace sluice
