#include "object/kept_fields.hpp"

#include "object/table_walk.hpp"

namespace kubeloop {

UnknownFields::UnknownFields(const UnknownFields& other)
    : kept_(other.kept_ == nullptr ? nullptr : new detail::KeptFields(*other.kept_)) {}

bool UnknownFields::empty() const {
  return kept_ == nullptr || (kept_->json.empty() && kept_->protobuf.empty());
}

void UnknownFields::clear() noexcept { delete std::exchange(kept_, nullptr); }

namespace detail {
namespace {

void collect_unknown(const TypeTable& table, const void* value, WalkPath& path,
                     UnknownPaths& found) {
  if (table.container != nullptr) {
    std::size_t index = 0;
    table.for_each(value, [&](std::string_view key, const void* element) {
      table.shape == Shape::list ? path.enter(index++) : path.enter(key);
      collect_unknown(*table.element, element, path, found);
      path.leave();
    });
    return;
  }
  for (const Field& field : table.fields) {
    path.enter(field.name);
    collect_unknown(*field.type, field.in(value), path, found);
    path.leave();
  }
  const KeptFields* kept = KeptFields::find(table, value);
  if (kept == nullptr) return;
  const auto path_to = [&path](std::string_view name) {
    path.enter(name);
    std::string text = path.to_string();
    path.leave();
    return text;
  };
  for (const auto& entry : kept->json) found.json.push_back(path_to(entry.key()));
  for (const KeptFields::Protobuf& entry : kept->protobuf) {
    found.protobuf.push_back(path_to('#' + std::to_string(entry.number)));
  }
}

}  // namespace

const KeptFields* KeptFields::find(const TypeTable& table, const void* value) {
  if (table.unknown_offset < 0) return nullptr;
  const void* member = static_cast<const char*>(value) + table.unknown_offset;
  return as<UnknownFields>(member).kept_;
}

KeptFields& KeptFields::ensure(const TypeTable& table, void* value) {
  void* member = static_cast<char*>(value) + table.unknown_offset;
  KeptFields*& kept = as<UnknownFields>(member).kept_;
  if (kept == nullptr) kept = new KeptFields;
  return *kept;
}

UnknownPaths find_unknown_fields(const TypeTable& table, const void* value) {
  UnknownPaths found;
  WalkPath path;
  collect_unknown(table, value, path, found);
  return found;
}

}  // namespace detail
}  // namespace kubeloop
