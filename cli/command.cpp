#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/simd/cap.h"
#include "master/parse/diagnostics.h"

namespace sluice {
namespace {

int64_t ParseBytes(const std::string& names, const std::string& text) {
  static const std::vector<std::string> kUnits = {"", "b", "k", "kb", "m", "mb", "g", "gb", "t", "tb"};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  std::string unit = AsciiLower(Trim(end));
  const bool binary = unit.size() > 1 && unit[1] == 'i';
  if (binary) unit.erase(1, 1);
  const auto index = FindName(kUnits, unit);
  const double bytes = index ? number * std::pow(binary ? 1024 : 1000, *index / 2) : 0;  // NOLINT(*-integer-division)
  if (!(bytes >= 1 && bytes < 1e18)) {
    throw CLI::ValidationError(names, Format("{} is not a size; write one like 500MB or 2GB", Quoted(text)));
  }
  return static_cast<int64_t>(bytes);
}

// The innermost command that was named.
const CLI::App& Innermost(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return chosen.empty() ? app : Innermost(*chosen.front());
}

// CLI11 only lists words that it does not know; this adds what may have been meant.
std::string ExplainFailure(const CLI::App& program, const CLI::ParseError& error) {
  const CLI::App& command = Innermost(program);
  const std::vector<std::string> unknown = command.remaining();
  if (unknown.empty()) return WithoutSecrets(error.what());
  std::vector<std::string> known;
  if (unknown.front().starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  } else {
    for (const CLI::App* child : command.get_subcommands(nullptr)) known.push_back(child->get_name());
  }
  const std::string word = Quoted(WithoutSecrets(unknown.front()));
  if (known.empty()) return Format("unexpected {}; a glob, or a value with spaces, needs quotes", word);
  return Format("unexpected {}{}", word, DidYouMean(unknown.front(), known));
}

CommandOutline::Switch SwitchOf(const CLI::Option& option) {
  CommandOutline::Switch outline{.takes_value = option.get_items_expected_max() > 0};
  for (const std::string& name : option.get_snames()) outline.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
  if (option.get_type_name().find('|') != std::string::npos)
    outline.choices = CLI::detail::split(option.get_type_name(), '|');
  return outline;
}

void AddOutlines(const CLI::App& command, std::vector<std::string> path, std::vector<CommandOutline>& outlines) {
  path.push_back(command.get_name());
  CommandOutline outline{path};
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) outline.options.push_back(SwitchOf(*option));
  }
  for (const CLI::App* child : command.get_subcommands(nullptr)) {
    outline.subcommands.push_back(child->get_name());
    AddOutlines(*child, path, outlines);
  }
  outlines.push_back(std::move(outline));
}

void PrintLine(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  if (!text.ends_with('\n')) std::fputc('\n', stream);
}

}  // namespace

Command Command::Subcommand(const std::string& name, const std::string& help) const {
  return {app_->add_subcommand(name, help)->footer(""), kept_, chosen_};
}

void Command::RequireSubcommand() const { app_->require_subcommand(1); }

void Command::Argument(const std::string& name, std::string& value, const std::string& help, bool required) const {
  app_->add_option(name, value, help)->type_name("")->required(required);
}

void Command::Text(const std::string& names, const std::string& placeholder, std::string& value,
                   const std::string& help, const std::string& variable) const {
  app_->add_option(names, value, help)->type_name(placeholder)->envname(variable)->capture_default_str();
}

void Command::Texts(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                    const std::string& help) const {
  const auto append = [&values](const std::string& value) { values.push_back(value); };
  app_->add_option_function<std::string>(names, append, help)->type_name(placeholder)->trigger_on_parse();
}

void Command::Integer(const std::string& names, int64_t& value, int64_t least, int64_t most,
                      const std::string& help) const {
  app_->add_option(names, value, help)->type_name("N")->check(CLI::Range(least, most).description(""));
}

void Command::Seconds(const std::string& names, double& value, const std::string& help) const {
  app_->add_option(names, value, help)
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->capture_default_str();
}

void Command::Bytes(const std::string& names, int64_t& value, const std::string& help) const {
  const auto parse = [&value, names](const std::string& text) { value = ParseBytes(names, text); };
  app_->add_option_function<std::string>(names, parse, help)->type_name("SIZE");
}

void Command::Choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) const {
  const auto parse = [&value, names, choices](const std::string& text) {
    const auto index = FindName(choices, text);
    if (!index) throw CLI::ValidationError(names, Format("cannot be {}{}", Quoted(text), DidYouMean(text, choices)));
    value = choices[*index];
  };
  app_->add_option_function<std::string>(names, parse, help)->type_name(Join(choices, "|"))->default_str(value);
}

void Command::Flag(const std::string& names, bool& value, const std::string& help) const {
  app_->add_flag(names, value, help);
}

void Command::Examples(const std::vector<std::string>& lines) const {
  app_->footer("Examples:\n  " + Join(lines, "\n  "));
}

std::vector<CommandOutline> Command::Outlines() const {
  std::vector<CommandOutline> outlines;
  AddOutlines(*app_, {}, outlines);
  return outlines;
}

void Command::OnRun(std::function<int()> action) const {
  // A subcommand is called back before its command, and so wins.
  app_->callback([chosen = chosen_, action = std::move(action)] {
    if (!*chosen) *chosen = action;
  });
}

int RunCommandLine(int argc, char** argv, const std::function<void(const Command&)>& declare) {
  CLI::App program("sluice runs ETL workflows, on this machine or on a cluster.", "sluice");
  program.set_version_flag("--version", "sluice " SLUICE_VERSION);
  program.require_subcommand(0, 1);
  program.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  program.get_formatter()->enable_footer_formatting(false);
  program.get_formatter()->column_width(38);
  std::vector<std::shared_ptr<void>> kept;
  std::function<int()> chosen;
  declare(Command(&program, &kept, &chosen));
  try {
    program.parse(argc, argv);
    if (!chosen) {
      PrintMessage(program.help());
      return kExitMistake;
    }
    CapInstructionSet();
    const int status = chosen();
    if (std::fflush(stdout) != 0 && errno != EPIPE) ThrowErrno(ErrorKind::kFailed, "write to", "standard output");
    return status;
  } catch (const CLI::Success& asked_for_help) {
    return program.exit(asked_for_help);
  } catch (const CLI::ParseError& error) {
    PrintMessage(Format("sluice: {}\nAdd --help to see what the command takes.", ExplainFailure(program, error)));
    return kExitMistake;
  } catch (const Error& error) {
    PrintMessage(error.what());
    return error.kind() == ErrorKind::kUsage ? kExitMistake : kExitFailed;
  } catch (const std::exception& error) {
    PrintMessage(Format("sluice: {}", error.what()));
    return kExitFailed;
  }
}

void PrintResult(std::string_view text) { PrintLine(stdout, text); }

void PrintMessage(std::string_view text) { PrintLine(stderr, text); }

}  // namespace sluice
