#pragma once

#include <kubeloop/client/detail/resource_access.hpp>

namespace kubeloop::detail {

/// One reconcile's copy of its object's status, and the writing of what changed in it.
class StatusWriter {
 public:
  /// Throws InvalidArgument if the kind has no status. A `trimmed` object may lack part of it.
  StatusWriter(ResourceAccess access, std::shared_ptr<const void> object, bool trimmed);

  /// The status member's own type, or a Json for a dynamic object.
  [[nodiscard]] void* draft() const { return draft_; }

  /// Fills in the generation.
  void set_condition(Condition condition, Time now);
  /// Whether this reconcile has set that condition, by whatever means.
  [[nodiscard]] bool has_set_condition(std::string_view type) const;
  /// Sets observedGeneration, if the status has one.
  void observe_generation();

  /// Sends nothing if nothing changed, or the object is gone.
  Task<> flush();

  /// The object as it was last read or written.
  [[nodiscard]] const std::shared_ptr<const void>& latest() const { return latest_; }
  /// The resourceVersions that its writes made, as long as nobody else wrote in between.
  [[nodiscard]] const std::vector<std::string>& own_versions() const { return own_versions_; }

 private:
  [[nodiscard]] Json status_of(const void* object) const;
  [[nodiscard]] Json draft_json() const { return status_of(holder_.get()); }
  void set_in_draft(std::string_view key, Json value);
  /// Reads the object from the server. False if it is gone.
  Task<bool> refresh();
  /// False after a conflict.
  Task<bool> try_write(const Json& ours);

  ResourceAccess access_;
  std::shared_ptr<const void> latest_;
  bool trimmed_;
  bool overtaken_ = false;
  std::int64_t generation_;
  /// Null for a dynamic object.
  const Field* field_;
  /// An object that is empty but for the draft.
  std::shared_ptr<void> holder_;
  void* draft_;
  /// The draft as it began, or as it was last written.
  Json base_;
  std::vector<std::string> conditions_set_;
  std::vector<std::string> own_versions_;
};

}  // namespace kubeloop::detail
