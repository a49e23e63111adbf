#include "cli/commands.h"
#include "cli/job_options.h"
#include "common/net/address.h"
#include "common/wire/requests.h"

namespace sluice {
namespace {

struct Arguments {
  ClusterOptions cluster;
  std::string url;
  double valid_seconds = 12 * 3600;
  bool token_only = false;
};

std::string PageUrl(const Arguments& arguments, const PageLocation& page) {
  if (!arguments.url.empty()) return arguments.url.ends_with('/') ? arguments.url : arguments.url + "/";
  Address address{page.host, page.port};
  if (address.is_wildcard()) address.host = Address::Parse(arguments.cluster.remote.address, 0).host;
  return Format("{}://{}/", page.scheme, address.ToString());
}

int PrintLink(const Arguments& arguments) {
  const SignInRequest::Answer answer = arguments.cluster.Connect()->Ask(SignInRequest{arguments.valid_seconds});
  // A browser sends what follows the '#' to no server, so it reaches no proxy's log.
  PrintResult(arguments.token_only ? answer.token
                                   : Format("{}#token={}", PageUrl(arguments, answer.page), answer.token));
  return kExitDone;
}

}  // namespace

void AddUiCommand(const Command& program) {
  const Command command = program.Subcommand("ui", "Print a link that signs in to a master's status page");
  auto& arguments = command.Keep<Arguments>();
  arguments.cluster.Declare(command);
  command.Text("--url", "URL", arguments.url, "The page's address, if you reach it through a proxy or a tunnel");
  command.Seconds("--valid", arguments.valid_seconds, "How long the link works; at most 30 days");
  command.Flag("--token", arguments.token_only, "Prints only the token, for the header 'Authorization: Bearer TOKEN'");
  command.Examples({"sluice ui --master etl1:7450 --key admin.key"});
  command.OnRun([&] { return PrintLink(arguments); });
}

}  // namespace sluice
