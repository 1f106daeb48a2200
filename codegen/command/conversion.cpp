#include "conversion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kubeloop/object/codec.hpp>
#include <memory>
#include <optional>
#include <protozero/pbf_reader.hpp>

#include "api/built_in_kinds.hpp"
#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "object/kept_fields.hpp"
#include "object/manifest_entries.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::command {
namespace {

using detail::TypeTable;

/// An object in its struct. For the head of a list, the struct is its ListMeta.
struct Decoded {
  std::string api_version{};
  std::string kind{};
  std::string place{};
  const TypeTable* table{};
  std::shared_ptr<void> value{};

  [[nodiscard]] std::string describe() const {
    return fmt::format("{}{}{} {}", place, place.empty() ? "" : ", ",
                       detail::printable(api_version), detail::printable(kind));
  }
};

struct DecodedInput {
  std::vector<Decoded> objects{};
  /// Set if the input is one list, which then stays one.
  std::optional<Decoded> list{};
};

constexpr std::string_view list_suffix = "List";
constexpr std::uint32_t list_metadata_field = 1;
constexpr std::uint32_t list_items_field = 2;

Decoded empty_object(std::string_view api_version, std::string_view kind, std::string place) {
  const TypeTable* table = detail::find_built_in_kind(api_version, kind);
  if (table == nullptr) table = detail::table_of<DynamicObject>();
  return {.api_version = std::string{api_version},
          .kind = std::string{kind},
          .place = std::move(place),
          .table = table,
          .value = table->make()};
}

Decoded empty_list(std::string_view api_version, std::string_view kind) {
  return {.api_version = std::string{api_version},
          .kind = std::string{kind},
          .table = detail::table_of<ListMeta>(),
          .value = std::make_shared<ListMeta>()};
}

/// The kind of a list's items, or empty unless it is a list of a built-in kind.
std::string_view built_in_item_kind(std::string_view api_version, std::string_view list_kind) {
  if (!list_kind.ends_with(list_suffix)) return {};
  list_kind.remove_suffix(list_suffix.size());
  return detail::find_built_in_kind(api_version, list_kind) == nullptr ? "" : list_kind;
}

[[noreturn]] void fail_not_built_in(const Decoded& object, std::string_view consequence) {
  throw Error(fmt::format("{}: this is not a stable built-in kind of Kubernetes {}, so {}",
                          object.describe(), detail::built_in_release(), consequence));
}

/// `kind: deployment` would otherwise pass, unchecked, as a custom kind.
void check_spelling(const Decoded& custom) {
  for (const TypeTable* table : detail::built_in_kinds()) {
    if (detail::equal_ignoring_case(table->kind->kind, custom.kind) &&
        detail::resource_of(*table).api_version() == custom.api_version) {
      throw Error(fmt::format("{}: write the kind as {}", custom.describe(), table->kind->kind));
    }
  }
}

DecodedInput decode_text_input(std::string_view text) {
  auto entries = detail::split_manifest(text);
  DecodedInput input;
  for (auto& entry : entries.objects) {
    const auto& object =
        input.objects.emplace_back(empty_object(entry.api_version, entry.kind, entry.place));
    if (!object.table->built_in) check_spelling(object);
    entry.decode(*object.table, object.value.get());
    entry.value = nullptr;
  }
  if (entries.list) {
    const auto& list =
        input.list.emplace(empty_list(entries.list->api_version, entries.list->kind));
    entries.list->decode(*list.table, list.value.get());
  }
  return input;
}

DecodedInput decode_protobuf_list(const detail::Envelope& envelope, std::string_view item_kind) {
  DecodedInput input;
  const auto& list = input.list.emplace(empty_list(envelope.api_version, envelope.kind));
  try {
    for (protozero::pbf_reader reader{envelope.raw.data(), envelope.raw.size()}; reader.next();) {
      if (reader.wire_type() != protozero::pbf_wire_type::length_delimited ||
          reader.tag() > list_items_field) {
        throw DecodeError("the protobuf list holds something other than metadata and items");
      }
      if (reader.tag() == list_items_field) {
        input.objects.push_back(empty_object(envelope.api_version, item_kind,
                                             fmt::format("items[{}]", input.objects.size())));
      }
      const Decoded& part = reader.tag() == list_items_field ? input.objects.back() : list;
      const auto bytes = reader.get_view();
      detail::decode_message(*part.table, {bytes.data(), bytes.size()}, part.value.get());
    }
  } catch (const protozero::exception&) {
    throw DecodeError("the protobuf list is cut short or damaged");
  }
  return input;
}

/// Protobuf reads joined files as one message, and would show only one of their objects.
void check_single_envelope(std::string_view bytes) {
  bytes.remove_prefix(detail::protobuf_magic.size());
  try {
    for (protozero::pbf_reader reader{bytes.data(), bytes.size()}; reader.next();) reader.skip();
  } catch (const protozero::exception&) {
    throw DecodeError("the protobuf is cut short, damaged, or followed by something else");
  }
}

DecodedInput decode_protobuf_input(std::string_view bytes) {
  check_single_envelope(bytes);
  const auto envelope = detail::open_envelope(bytes);
  if (const auto kind = built_in_item_kind(envelope.api_version, envelope.kind); !kind.empty()) {
    return decode_protobuf_list(envelope, kind);
  }
  const auto object = empty_object(envelope.api_version, envelope.kind, "");
  if (!object.table->built_in) fail_not_built_in(object, "its protobuf cannot be read");
  detail::decode_message(*object.table, envelope.raw, object.value.get());
  return {.objects = {object}};
}

/// Fails for, or records, the unknown fields that came in another encoding than the output's.
void account_for_unknown(const Decoded& object, const ConversionOptions& options,
                         std::vector<std::string>& dropped) {
  const auto unknown = detail::find_unknown_fields(*object.table, object.value.get());
  const bool to_protobuf = options.to == Encoding::protobuf;
  const auto& lost = to_protobuf ? unknown.json : unknown.protobuf;
  if (lost.empty()) return;
  if (!options.drop_unknown) {
    throw Error(fmt::format(
        "{}: Kubernetes {} lacks these fields, so they have no {}: {}. Pass --drop-unknown to "
        "leave them out",
        object.describe(), detail::built_in_release(), to_protobuf ? "protobuf number" : "name",
        fmt::join(lost, ", ")));
  }
  dropped.push_back(fmt::format("{}: {}", object.describe(), fmt::join(lost, ", ")));
}

Json json_of(const Decoded& object) {
  return detail::encode_json(*object.table, object.value.get());
}

Json json_of_all(const DecodedInput& input) {
  if (!input.list && input.objects.size() == 1) return json_of(input.objects.front());
  const Decoded head = input.list.value_or(empty_list("v1", list_suffix));
  JsonObject list{
      {"apiVersion", head.api_version}, {"kind", head.kind}, {"metadata", json_of(head)}};
  auto& items = list["items"].emplace_array();
  for (const auto& object : input.objects) items.push_back(json_of(object));
  return list;
}

std::string yaml_of_all(const DecodedInput& input) {
  if (input.list) return write_yaml(json_of_all(input));
  std::string text;
  for (const auto& object : input.objects) {
    if (!text.empty()) text += "---\n";
    text += write_yaml(json_of(object));
  }
  return text;
}

std::string protobuf_of_list(const Decoded& head, const std::vector<Decoded>& objects) {
  if (objects.empty() && built_in_item_kind(head.api_version, head.kind).empty()) {
    fail_not_built_in(head, "it has no protobuf form");
  }
  std::string raw;
  detail::append_protobuf_field(raw, list_metadata_field,
                                detail::encode_message(*head.table, head.value.get()));
  for (const auto& object : objects) {
    if (object.table != objects.front().table) {
      throw Error(fmt::format(
          "{}: protobuf holds one object or a list of one kind, and the first is a {} {}",
          object.describe(), objects.front().api_version, objects.front().kind));
    }
    detail::append_protobuf_field(raw, list_items_field,
                                  detail::encode_message(*object.table, object.value.get()));
  }
  const std::string kind = objects.empty() ? head.kind : objects.front().kind + "List";
  const auto& api_version = (objects.empty() ? head : objects.front()).api_version;
  return detail::seal_envelope({.api_version = api_version, .kind = kind, .raw = raw});
}

std::string protobuf_of_all(const DecodedInput& input) {
  for (const auto& object : input.objects) {
    if (!object.table->built_in) fail_not_built_in(object, "it has no protobuf form");
  }
  if (input.list || input.objects.size() != 1) {
    return protobuf_of_list(input.list.value_or(empty_list("v1", list_suffix)), input.objects);
  }
  const auto& object = input.objects.front();
  return detail::encode_protobuf(*object.table, object.value.get());
}

std::string encode_all(const DecodedInput& input, Encoding encoding) {
  if (encoding == Encoding::protobuf) return protobuf_of_all(input);
  if (encoding == Encoding::yaml) return yaml_of_all(input);
  return write_pretty_json(json_of_all(input)) + '\n';
}

}  // namespace

Conversion convert(std::string_view input, const ConversionOptions& options) {
  const auto decoded = input.starts_with(detail::protobuf_magic) ? decode_protobuf_input(input)
                                                                 : decode_text_input(input);
  if (decoded.objects.empty() && !decoded.list) throw Error("it holds no objects");
  Conversion conversion{.output = encode_all(decoded, options.to)};
  if (decoded.list) account_for_unknown(*decoded.list, options, conversion.dropped);
  for (const auto& object : decoded.objects)
    account_for_unknown(object, options, conversion.dropped);
  return conversion;
}

}  // namespace kubeloop::command
