#pragma once

#include <kubeloop/client/detail/resource_access.hpp>
#include <set>

#include "controller/stored_status.hpp"

namespace kubeloop::detail {

/// One reconcile's copy of its object's status, and the writing of what changed in it. All else
/// stays as the server holds it, whether or not the struct has a member for it.
class StatusWriter {
 public:
  /// Gives the object as the server held it at that version, or nothing if it must be asked.
  using Stored = std::function<std::optional<StoredStatus>()>;

  /// Throws InvalidArgument if the kind has no status, and DecodeError if it is too large.
  /// `demands_messages` is what a server has shown of the kind's conditions, and is set when it
  /// shows more. Of a `guest`'s schema the type tells little.
  StatusWriter(ResourceAccess access, const void* object, Stored stored, bool guest,
               std::optional<bool>& demands_messages);

  /// The status member's own type, or a Json for a dynamic object.
  [[nodiscard]] void* draft() const { return draft_; }

  /// Fills in the generation. Throws InvalidArgument.
  void set_condition(Condition condition, Time now);
  [[nodiscard]] std::optional<Condition> find_condition(std::string_view type) const;
  /// Whether this reconcile has set that condition, by whatever means.
  [[nodiscard]] bool has_set_condition(std::string_view type) const;
  /// Sets observedGeneration, if the status has one.
  void observe_generation();

  /// Sends nothing if nothing changed, or the object is gone.
  Task<> flush();

  /// As it was last read or written.
  [[nodiscard]] ObjectMeta latest_metadata() const;
  /// The resourceVersions that its writes made, as long as nobody else wrote in between.
  [[nodiscard]] const std::vector<std::string>& own_versions() const { return own_versions_; }

 private:
  [[nodiscard]] Json draft_json() const { return status_of(access_.table(), holder_.get()); }
  [[nodiscard]] JsonArray draft_conditions() const;
  void set_in_draft(std::string_view key, Json value);
  struct Write {
    /// Empty if the stored status has the changes already.
    std::optional<RestRequest> request;
    /// The status that it asks for, as the struct sees it.
    Json merged;
  };
  /// Gives the stored status the changes that lead to `ours`.
  [[nodiscard]] Write write_for(const Json& ours) const;
  /// Puts `merged` in place of `theirs`, which is `stored` as the struct sees it.
  [[nodiscard]] Json changed_status(const Json& stored, const void* theirs,
                                    const Json& merged) const;
  /// The server's defaults are no other writer's changes, so they become part of the base.
  void note_what_was_stored();
  /// Reads the object from the server. False if it is gone.
  Task<bool> refresh();
  /// False if it must be tried again.
  Task<bool> try_write(const Json& ours);

  ResourceAccess access_;
  /// With what a later write needs, and no more.
  ObjectMeta first_metadata_;
  Stored first_stored_;
  std::optional<StoredStatus> stored_;
  bool overtaken_ = false;
  /// Null for a dynamic object.
  const Field* field_;
  std::shared_ptr<void> holder_;
  void* draft_ = nullptr;
  /// The draft as it began, or as it was last written.
  Json base_;
  /// That with what the server has filled in or pruned, if anything.
  std::optional<Json> stored_base_;
  /// Of the last write, until its reply has been compared with it.
  std::optional<Json> sent_;
  JsonArray first_conditions_;
  std::set<std::string, std::less<>> conditions_set_;
  bool writes_empty_messages_;
  bool has_tried_other_messages_ = false;
  std::optional<bool>& demands_messages_;
  std::vector<std::string> own_versions_;
};

}  // namespace kubeloop::detail
