// Widgets as a server sends them, and changes as text that a test can compare.
#pragma once

#include <array>
#include <kubeloop/cache/change.hpp>
#include <kubeloop/cache/snapshot.hpp>
#include <kubeloop/object/codec.hpp>

#include "support/widget.hpp"

namespace kubeloop::test {

using Lines = std::vector<std::string>;

/// In the namespace "web", with its name for a UID.
inline Widget widget_at(const std::string& name, int version, const std::string& color = "red") {
  return {.metadata = {.name = name,
                       .namespace_ = "web",
                       .uid = name,
                       .resource_version = std::to_string(version)},
          .spec = {.color = color}};
}

inline Json misfit_widget(const std::string& name, int version) {
  Json json = to_json(widget_at(name, version));
  json.at("spec").at("size") = "large";
  return json;
}

inline std::string watch_event(const std::string& type, const Json& object) {
  return write_json(JsonObject{{"type", type}, {"object", object}}) + '\n';
}

inline std::string watch_event(const std::string& type, const Widget& widget) {
  return watch_event(type, to_json(widget));
}

inline std::string bookmark_event(int version, bool ends_initial_events = false) {
  Widget widget{.metadata = {.resource_version = std::to_string(version)}};
  if (ends_initial_events) widget.metadata.annotations["k8s.io/initial-events-end"] = "true";
  return watch_event("BOOKMARK", widget);
}

/// As in "updated a@3 resync".
template <class T>
std::string line_of(const Change<T>& change) {
  constexpr std::array names{"added", "updated", "deleted"};
  return names.at(static_cast<std::size_t>(change.type())) + (' ' + change.key().name) + '@' +
         std::string(change.entry().resource_version()) + (change.is_initial() ? " initial" : "") +
         (change.is_resync() ? " resync" : "") + (change.is_tombstone() ? " tombstone" : "");
}

template <class T>
Lines keys_in(const Snapshot<T>& snapshot) {
  Lines keys;
  for (const Ref<T>& object : snapshot) keys.push_back(key_of(*object).to_string());
  return keys;
}

}  // namespace kubeloop::test
