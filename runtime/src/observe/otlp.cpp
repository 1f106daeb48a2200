#include "observe/otlp.hpp"

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <boost/endian/conversion.hpp>

#include "base/utf8.hpp"
#include "base/version.hpp"

namespace kubeloop::detail {
namespace {

/// The numbers of the fields in opentelemetry/proto, by message.
namespace otlp {
using Field = protozero::pbf_tag_type;
namespace request {
constexpr Field resource_spans = 1;
}
namespace resource_spans {
constexpr Field resource = 1, scope_spans = 2;
}
namespace resource {
constexpr Field attributes = 1;
}
namespace scope_spans {
constexpr Field scope = 1, spans = 2;
}
namespace scope {
constexpr Field name = 1, version = 2;
}
namespace span {
constexpr Field trace_id = 1, span_id = 2, parent_span_id = 4, name = 5, kind = 6, start_time = 7,
                end_time = 8, attributes = 9, dropped_attributes = 10, status = 15, flags = 16;
}
namespace status {
constexpr Field code = 3;
}
namespace key_value {
constexpr Field key = 1, value = 2;
}
namespace any_value {
constexpr Field text = 1, flag = 2, integer = 3, real = 4;
}
namespace response {
constexpr Field partial_success = 1;
}
namespace partial_success {
constexpr Field rejected_spans = 1;
}

constexpr std::int32_t status_error = 2;
constexpr std::uint32_t flag_sampled = 0x1, flag_knows_parent = 0x100, flag_remote_parent = 0x200;
}  // namespace otlp

std::string id_bytes(std::uint64_t number) {
  std::array<unsigned char, sizeof number> bytes{};
  boost::endian::store_big_u64(bytes.data(), number);
  return {bytes.begin(), bytes.end()};
}

void add_otlp_attribute(protozero::pbf_writer& owner, otlp::Field field, const std::string& name,
                        const AttributeValue& value) {
  protozero::pbf_writer pair(owner, field);
  pair.add_string(otlp::key_value::key, name);
  protozero::pbf_writer any(pair, otlp::key_value::value);
  if (const auto* text = std::get_if<std::string>(&value)) {
    any.add_string(otlp::any_value::text, *text);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    any.add_int64(otlp::any_value::integer, *integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    any.add_double(otlp::any_value::real, *real);
  } else {
    any.add_bool(otlp::any_value::flag, std::get<bool>(value));
  }
}

std::uint64_t otlp_time(WallTime time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

}  // namespace

std::string span_text(std::string_view text, std::size_t most_characters) {
  std::size_t end = 0;
  for (; end < text.size() && most_characters > 0; --most_characters) {
    end += first_character(text.substr(end)).size;
  }
  return repair_utf8(text.substr(0, end));
}

std::string encode_span(const SpanData& span) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  const TraceId& trace = span.context.trace;
  message.add_bytes(otlp::span::trace_id, id_bytes(trace.high) + id_bytes(trace.low));
  message.add_bytes(otlp::span::span_id, id_bytes(span.context.span));
  if (span.parent != 0) message.add_bytes(otlp::span::parent_span_id, id_bytes(span.parent));
  message.add_string(otlp::span::name, span.name);
  message.add_enum(otlp::span::kind, static_cast<std::int32_t>(span.kind));
  message.add_fixed64(otlp::span::start_time, otlp_time(span.start));
  message.add_fixed64(otlp::span::end_time, otlp_time(span.end));
  for (const auto& [name, value] : span.attributes) {
    add_otlp_attribute(message, otlp::span::attributes, name, value);
  }
  if (span.dropped_attributes > 0) {
    message.add_uint32(otlp::span::dropped_attributes, span.dropped_attributes);
  }
  if (span.failed) {
    protozero::pbf_writer(message, otlp::span::status)
        .add_enum(otlp::status::code, otlp::status_error);
  }
  message.add_fixed32(otlp::span::flags,
                      otlp::flag_sampled | otlp::flag_knows_parent |
                          (span.parent_is_remote ? otlp::flag_remote_parent : 0));
  return bytes;
}

std::string encode_export_request(const std::map<std::string, std::string>& resource,
                                  std::span<const std::string> spans) {
  std::string bytes;
  // A nested writer gives its length when it is destroyed.
  {
    protozero::pbf_writer request(bytes);
    protozero::pbf_writer of_resource(request, otlp::request::resource_spans);
    {
      protozero::pbf_writer described(of_resource, otlp::resource_spans::resource);
      for (const auto& [name, value] : resource) {
        add_otlp_attribute(described, otlp::resource::attributes, repair_utf8(name),
                           repair_utf8(value));
      }
    }
    protozero::pbf_writer of_scope(of_resource, otlp::resource_spans::scope_spans);
    {
      protozero::pbf_writer scope(of_scope, otlp::scope_spans::scope);
      scope.add_string(otlp::scope::name, "kubeloop");
      scope.add_string(otlp::scope::version, KUBELOOP_VERSION);
    }
    for (const std::string& span : spans) of_scope.add_message(otlp::scope_spans::spans, span);
  }
  return bytes;
}

std::size_t rejected_spans(std::string_view response) {
  using protozero::pbf_wire_type;
  try {
    protozero::pbf_reader message(response.data(), response.size());
    if (!message.next(otlp::response::partial_success, pbf_wire_type::length_delimited)) return 0;
    protozero::pbf_reader partial = message.get_message();
    if (!partial.next(otlp::partial_success::rejected_spans, pbf_wire_type::varint)) return 0;
    return static_cast<std::size_t>(std::max<std::int64_t>(partial.get_int64(), 0));
  } catch (const protozero::exception&) {
    return 0;
  }
}

}  // namespace kubeloop::detail
