#include "command/container_arguments.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/quote.hpp"
#include "base/utf8.hpp"

namespace kubeloop::detail {
namespace {

void pass_flag_on(const CLI::Option& option, std::vector<std::string>& arguments) {
  const std::string name = option.get_name();
  if (option.count() > 0 && !name.starts_with("--")) {
    throw InvalidArgument("cannot pass " + quote(name) +
                          " on to the container: the flag needs a long name");
  }
  for (const std::string& value : option.results()) {
    if (option.get_expected_max() == 0 && value == "true") {
      arguments.push_back(name);
    } else if (value.empty()) {
      // After a bare "=", the next argument would be taken for the value.
      arguments.insert(arguments.end(), {name, value});
    } else {
      arguments.push_back(std::string(name).append("=").append(value));
    }
  }
}

/// The flags that were given, less those that describe this machine, in the order of `--help`.
std::vector<std::string> container_arguments(const FlagParser& parser,
                                             std::set<std::string> left_out) {
  left_out.insert({"--kubeconfig", "--context"});
  std::vector<std::string> arguments;
  for (const CLI::Option* option : parser.get_options()) {
    if (!left_out.contains(option->get_name())) pass_flag_on(*option, arguments);
  }
  return arguments;
}

/// The Lease and the field managers go by the name, and the program may have another in its image.
void pass_name_on(const FlagParser& parser, Invocation& invocation, bool named_by_file) {
  if (!named_by_file || parser.count("--operator-name") > 0) return;
  invocation.install.args.push_back("--operator-name=" + invocation.manager.name);
}

chart::ChartFlag log_flag(const FlagParser& parser, const std::string& name, JsonArray words) {
  const CLI::Option& option = *parser.get_option("--" + name);
  chart::ChartFlag flag{.name = name, .help = option.get_description()};
  flag.schema["enum"] = std::move(words);
  flag.given.emplace(option.count() > 0 ? option.results().back() : option.get_default_str());
  return flag;
}

}  // namespace

void prepare_manifests(const FlagParser& parser, Invocation& invocation, bool named_by_file) {
  invocation.install.args = container_arguments(parser, {});
  if (parser.count("--leader-elect") == 0 && !invocation.manager.shard) {
    invocation.manager.leader_elect = true;
    invocation.install.args.emplace_back("--leader-elect");
  }
  pass_name_on(parser, invocation, named_by_file);
}

void prepare_chart(const FlagParser& parser, Invocation& invocation, bool named_by_file) {
  std::set<std::string> values{"--watch-namespace", "--shard",     "--metrics-bind-address",
                               "--metrics-secure",  "--log-level", "--log-format",
                               "--webhook-own-cert"};
  for (const FlagParser::Typed& typed : parser.typed) {
    OwnFlag& flag = invocation.own_flags.emplace_back(typed.flag);
    values.insert(typed.option->get_name());
    if (typed.option->count() == 0) continue;
    pass_flag_on(*typed.option, flag.arguments);
    if (!std::ranges::all_of(flag.arguments, is_utf8)) {
      throw InvalidArgument("the value of " + typed.option->get_name() + " is not UTF-8");
    }
    flag.value.given.emplace(typed.current());
    if (flag.value.given->is_null()) flag.value.fixed = true;
  }
  invocation.install.args = container_arguments(parser, std::move(values));
  pass_name_on(parser, invocation, named_by_file);

  chart::ChartSource& source = invocation.chart;
  source.install = invocation.install;
  source.flags = {log_flag(parser, "log-level", {"debug", "info", "warning", "error"}),
                  log_flag(parser, "log-format", {"text", "json"})};
  source.elects_unless_sharded = parser.count("--leader-elect") == 0;
  // Each choice of values adds the argument anew, where it differs from what is built in.
  source.own_certificate = std::exchange(invocation.manager.webhooks.own_certificate,
                                         source.built_in.webhooks.own_certificate) ||
                           parser.count("--webhook-own-cert") == 0;
}

}  // namespace kubeloop::detail
