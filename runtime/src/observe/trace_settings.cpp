#include "observe/trace_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <kubeloop/observe/observe_options.hpp>

#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "config/environment.hpp"

namespace kubeloop {
namespace detail {
namespace {

using SettingPairs = std::vector<std::pair<std::string, std::string>>;

/// Reads "a=1,b=2", whose parts are percent-encoded.
SettingPairs parse_setting_pairs(std::string_view text) {
  SettingPairs pairs;
  for (const std::string& entry : split_variable(text, ',')) {
    if (trimmed_setting(entry).empty()) continue;
    const auto refuse = [&](std::string_view fault) {
      return InvalidArgument(fmt::format("its entry {} {}", pairs.size() + 1, fault));
    };
    const auto decoded = [&](const std::string& part) {
      const std::string trimmed = trimmed_setting(part);
      const auto encoded = boost::urls::make_pct_string_view(trimmed);
      if (!encoded) throw refuse("has a stray %, which must be written %25");
      return encoded->decode();
    };
    const std::size_t equals = entry.find('=');
    std::string name = equals == std::string::npos ? "" : decoded(entry.substr(0, equals));
    if (name.empty()) throw refuse("is not name=value");
    pairs.emplace_back(std::move(name), decoded(entry.substr(equals + 1)));
  }
  return pairs;
}

Headers parse_collector_headers(std::string_view text) {
  Headers headers;
  for (const auto& [name, value] : parse_setting_pairs(text)) {
    try {
      headers.set(name, value);
    } catch (const InvalidArgument&) {
      // Its message has the name, which is a token where "name: token=" was written.
      throw InvalidArgument("it has a name or a value that HTTP does not allow");
    }
  }
  return headers;
}

template <class Number>
Number parse_setting_number(std::string_view text, Number least, Number most) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  const bool is_in_range = number >= least && number <= most;
  if (error == std::errc() && stop == end && is_in_range) return number;
  throw InvalidArgument(fmt::format("{} is not a {}number from {} to {}", quote(text),
                                    std::integral<Number> ? "whole " : "", least, most));
}

std::size_t parse_setting_count(std::string_view text) {
  return parse_setting_number<std::size_t>(text, 0, INT32_MAX);
}

std::size_t parse_span_count(std::string_view text) {
  return parse_setting_number<std::size_t>(text, 1, 1'000'000);
}

Duration parse_setting_delay(std::string_view text) {
  return std::chrono::milliseconds(parse_setting_count(text));
}

Duration parse_setting_timeout(std::string_view text) {
  const Duration limit = parse_setting_delay(text);
  return limit == Duration::zero() ? forever : limit;
}

/// Whether the text is the first of two words.
auto either_word(std::string_view yes, std::string_view no) {
  return [yes, no](std::string_view text) {
    if (equal_ignoring_case(text, yes)) return true;
    if (equal_ignoring_case(text, no)) return false;
    throw InvalidArgument(fmt::format("{} is neither {} nor {}", quote(text), yes, no));
  };
}

class TraceSettingsReader {
 public:
  TraceSettingsReader(const Environment& variables, const Logger& log)
      : variables_(variables), log_(log) {}

  std::optional<TraceSettings> read() {
    bool disabled = false;
    take("OTEL_SDK_DISABLED", disabled, either_word("true", "false"));
    if (disabled || !is_asked_for() || !read_protocol() || !read_endpoint()) return std::nullopt;

    CollectorSettings& collector = settings_.collector;
    take(exporter("HEADERS"), collector.headers, parse_collector_headers);
    take(exporter("COMPRESSION"), collector.gzip, either_word("gzip", "none"));
    take(exporter("TIMEOUT"), collector.timeout, parse_setting_timeout);
    collector.ca_file = text(exporter("CERTIFICATE"));
    collector.certificate_file = text(exporter("CLIENT_CERTIFICATE"));
    collector.key_file = text(exporter("CLIENT_KEY"));

    BatchSettings& batch = settings_.batch;
    take("OTEL_BSP_SCHEDULE_DELAY", batch.delay, parse_setting_delay);
    take("OTEL_BSP_EXPORT_TIMEOUT", batch.timeout, parse_setting_timeout);
    take("OTEL_BSP_MAX_QUEUE_SIZE", batch.most_waiting, parse_span_count);
    take("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", batch.size, parse_span_count);
    batch.size = std::min(batch.size, batch.most_waiting);

    for (const std::string prefix : {"OTEL_", "OTEL_SPAN_"}) {
      take(prefix + "ATTRIBUTE_COUNT_LIMIT", settings_.limits.attributes, parse_setting_count);
      take(prefix + "ATTRIBUTE_VALUE_LENGTH_LIMIT", settings_.limits.characters,
           parse_setting_count);
    }
    read_sampler();
    read_propagators();
    read_resource();
    return settings_;
  }

 private:
  /// An empty variable counts as not set.
  [[nodiscard]] std::string text(const std::string& name) const {
    return trimmed_setting(variable(variables_, name));
  }

  [[nodiscard]] std::vector<std::string> words(const std::string& name) const {
    std::vector<std::string> all = split_variable(to_lower(text(name)), ',');
    for (std::string& word : all) word = trimmed_setting(word);
    return all;
  }

  /// The name of an exporter's variable: that for traces if it is set, else that for all signals.
  [[nodiscard]] std::string exporter(const std::string& setting) const {
    const std::string own = "OTEL_EXPORTER_OTLP_TRACES_" + setting;
    return text(own).empty() ? "OTEL_EXPORTER_OTLP_" + setting : own;
  }

  template <class Setting, class Parse>
  void take(const std::string& name, Setting& setting, Parse parse) const {
    const std::string given = text(name);
    try {
      if (!given.empty()) setting = parse(given);
    } catch (const InvalidArgument& error) {
      ignore(name, error.what());
    }
  }

  void ignore(const std::string& name, std::string_view why) const {
    log_.warning("a setting for traces is ignored", {{"variable", name}, {"why", why}});
  }

  [[nodiscard]] bool turn_off(const std::string& name, std::string_view why) const {
    log_.warning("tracing is off", {{"variable", name}, {"why", why}});
    return false;
  }

  [[nodiscard]] bool is_asked_for() const {
    const std::string name = "OTEL_TRACES_EXPORTER";
    const std::vector<std::string> exporters = words(name);
    if (exporters.empty()) return !text(exporter("ENDPOINT")).empty();
    if (std::ranges::count(exporters, "none") > 0) return false;
    if (std::ranges::count(exporters, "otlp") == 0) {
      return turn_off(name, "the only exporter is otlp");
    }
    if (exporters.size() > 1) ignore(name, "of its exporters, only otlp is used");
    return true;
  }

  [[nodiscard]] bool read_protocol() const {
    const std::string name = exporter("PROTOCOL");
    const std::string protocol = to_lower(text(name));
    if (protocol == "grpc") {
      return turn_off(name,
                      "spans are sent only as http/protobuf. Set that, and give the collector's "
                      "HTTP port, which is usually 4318");
    }
    if (!protocol.empty() && protocol != "http/protobuf") {
      ignore(name, "spans are sent as http/protobuf");
    }
    return true;
  }

  [[nodiscard]] bool read_endpoint() {
    const std::string name = exporter("ENDPOINT");
    const std::string given = text(name).empty() ? "http://localhost:4318" : text(name);
    const auto url = boost::urls::parse_uri(given);
    using boost::urls::scheme;
    // Boost 1.81 takes what follows a port for a path.
    if (!url || (url->scheme_id() != scheme::http && url->scheme_id() != scheme::https) ||
        url->encoded_host().empty() ||
        (!url->encoded_path().empty() && !url->encoded_path().starts_with('/'))) {
      return turn_off(name, "it is not a URL like http://collector:4318");
    }
    std::string target(url->encoded_path());
    if (name == "OTEL_EXPORTER_OTLP_ENDPOINT") {
      target += target.ends_with('/') ? "v1/traces" : "/v1/traces";
    }
    if (target.empty()) target = "/";
    if (url->has_query()) target += '?' + std::string(url->encoded_query());
    settings_.collector.server = std::string(url->encoded_origin());
    settings_.collector.target = std::move(target);
    return true;
  }

  void read_sampler() {
    const std::string name = "OTEL_TRACES_SAMPLER";
    const std::string given = to_lower(text(name));
    if (given.empty()) return;
    constexpr std::string_view prefix = "parentbased_";
    Sampler sampler{.follows_caller = given.starts_with(prefix)};
    const std::string root = given.substr(sampler.follows_caller ? prefix.size() : 0);
    if (root == "traceidratio") {
      take(name + "_ARG", sampler.ratio,
           [](std::string_view ratio) { return parse_setting_number(ratio, 0.0, 1.0); });
    } else if (root == "always_off") {
      sampler.ratio = 0;
    } else if (root != "always_on") {
      return ignore(name, quote(given) +
                              " is not always_on, always_off or traceidratio, with or without "
                              "parentbased_ before it");
    }
    settings_.sampler = sampler;
  }

  void read_propagators() {
    const std::string name = "OTEL_PROPAGATORS";
    std::vector<std::string> known = words(name);
    const auto unknown = std::erase_if(known, [](const std::string& word) {
      return word != "tracecontext" && word != "baggage" && word != "none";
    });
    if (unknown > 0) ignore(name, "of its propagators, only tracecontext can be used");
    settings_.propagates = known.empty() || std::ranges::count(known, "tracecontext") > 0;
  }

  void read_resource() {
    SettingPairs attributes;
    take("OTEL_RESOURCE_ATTRIBUTES", attributes, parse_setting_pairs);
    for (auto& [name, value] : attributes) settings_.resource[name] = std::move(value);
    const std::string service = text("OTEL_SERVICE_NAME");
    if (!service.empty()) settings_.resource["service.name"] = service;
  }

  const Environment& variables_;
  const Logger& log_;
  TraceSettings settings_;
};

}  // namespace

std::optional<TraceSettings> read_trace_settings(const Environment& variables, const Logger& log) {
  return TraceSettingsReader(variables, log).read();
}

}  // namespace detail

std::map<std::string, std::string> tracing_environment() {
  Environment variables = detail::environment_or_own(std::nullopt);
  std::erase_if(variables, [](const auto& each) { return !each.first.starts_with("OTEL_"); });
  return variables;
}

}  // namespace kubeloop
