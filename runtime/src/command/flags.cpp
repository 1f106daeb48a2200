#include <cmath>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/duration_text.hpp>

#include "command/flag_parser.hpp"

namespace kubeloop {
namespace {

/// It could name a namespace, or nearly anything else.
constexpr const char* trial_text = "kubeloop-trial";

template <class T>
Json flag_as_json(const T& value) {
  return to_json(value);
}
Json flag_as_json(double value) { return std::isfinite(value) ? Json(value) : Json(); }
Json flag_as_json(Duration value) { return Json(format_duration(value)); }

/// `trials` are values for the variable that might make the operator need other permissions.
template <class T>
void offer_to_charts(detail::FlagParser& parser, const std::string& declared,
                     const CLI::Option& option, T& variable, const std::string& schema,
                     const std::vector<T>& trials, const char* example = nullptr) {
  const std::string name = option.get_name();
  // With these marks, CLI11 gives a flag a meaning that is not the variable's.
  if (!name.starts_with("--") || declared.find_first_of("!{") != std::string::npos) return;
  detail::OwnFlag flag{
      .value = {.name = name.substr(2),
                .help = option.get_description(),
                .schema = parse_json(schema).as_object(),
                .example = example != nullptr ? example : write_json(flag_as_json(variable))}};
  for (const T& trial : trials) flag.trials.emplace_back([&variable, trial] { variable = trial; });
  parser.typed.push_back(
      {&option, std::move(flag), [&variable] { return flag_as_json(variable); }});
}

}  // namespace

// A chart does not show the default of a text, which may be a credential from the environment.
void Flags::add(const std::string& name, std::string& value, const std::string& help) {
  offer_to_charts(parser_, name, *parser_.add_option(name, value, help)->capture_default_str(),
                  value, R"({"type": "string", "pattern": "^[^\\x00]*$"})", {"", trial_text},
                  "TEXT");
}

void Flags::add(const std::string& name, bool& value, const std::string& help) {
  offer_to_charts(parser_, name, *parser_.add_flag(name, value, help), value,
                  R"({"type": "boolean"})", {false, true});
}

void Flags::add(const std::string& name, int& value, const std::string& help) {
  offer_to_charts(parser_, name, *parser_.add_option(name, value, help)->capture_default_str(),
                  value, R"({"type": "integer", "minimum": -2147483648, "maximum": 2147483647})",
                  {0, 2});
}

// `helm --set` makes a string of a fraction.
void Flags::add(const std::string& name, double& value, const std::string& help) {
  offer_to_charts(
      parser_, name, *parser_.add_option(name, value, help)->capture_default_str(), value,
      R"({"type": ["number", "string"], "pattern": "^-?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$"})",
      {0.0, 0.5});
}

void Flags::add(const std::string& name, Duration& value, const std::string& help) {
  const auto store = [name, &value](const std::string& text) {
    try {
      value = parse_duration(text);
    } catch (const DecodeError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  const CLI::Option* option = parser_.add_option_function<std::string>(name, store, help)
                                  ->type_name("DURATION")
                                  ->default_str(format_duration(value));
  offer_to_charts(
      parser_, name, *option, value,
      R"({"type": "string", "pattern": "^[-+]?(0|([0-9]*[.]?[0-9]+(ns|us|\u00b5s|ms|s|m|h))+)$"})",
      {Duration::zero(), std::chrono::hours(1)});
}

void Flags::add(const std::string& name, std::vector<std::string>& values,
                const std::string& help) {
  const CLI::Option* option =
      parser_.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  // No arguments would leave the default in place, and a comma would split an item.
  const std::string schema =
      R"({"type": "array", "items": {"type": "string", "pattern": "^[^,\\x00]+$"}, "minItems": )" +
      std::string(values.empty() ? "0}" : "1}");
  const std::vector<std::string> one{trial_text};
  offer_to_charts(parser_, name, *option, values, schema, {std::vector<std::string>(), one},
                  "[TEXT, TEXT]");
}

}  // namespace kubeloop
