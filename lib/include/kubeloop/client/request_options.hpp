// The options of single requests.
#pragma once

#include <cstdint>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/object/field_path.hpp>
#include <kubeloop/object/selector.hpp>
#include <optional>
#include <string>
#include <vector>

namespace kubeloop {

/// Overrides the client's own settings for one call.
struct CallOptions {
  /// For the whole call, retries included. It holds for each page of a list, for each request of
  /// an update that reads first, and for a stream until the headers are in.
  std::optional<Duration> timeout{};
  /// In place of `ClientOptions::max_retries`. 0 sends the request once.
  std::optional<int> max_retries{};
};

/// For reading one object.
struct GetOptions {
  /// Empty asks for the latest state. Otherwise any state that is not older will do.
  std::string resource_version{};
  /// The deadline and the retries of this call.
  CallOptions call{};
};

/// How a list's `resource_version` binds the server. `unset` means `not_older_than`.
enum class VersionMatch : std::uint8_t { unset, exact, not_older_than };

/// For listing. By default a list has every object, in its latest state.
struct ListOptions {
  /// The server sends only the objects that match both `labels` and `fields`.
  Selector labels{};
  FieldSelector fields{};
  /// Empty asks for the latest state, "0" for whatever the server has at hand, and any other for a
  /// state that is not older.
  std::string resource_version{};
  /// `exact` asks for the state at `resource_version` itself, which the server may have forgotten.
  VersionMatch version_match = VersionMatch::unset;
  /// Objects in each request; 0 asks for all at once.
  std::int64_t page_size = 500;
  /// The deadline and the retries of each page.
  CallOptions call{};
};

/// For opening one watch.
struct WatchOptions {
  /// The server reports only the objects that match both `labels` and `fields`. One that stops
  /// matching is reported as `deleted`.
  Selector labels{};
  FieldSelector fields{};
  /// Changes after this version. If empty, every present object comes first, as `added`.
  std::string resource_version{};
  /// Lets the server send events with nothing but a newer resourceVersion, from which a later watch
  /// can go on.
  bool bookmarks = false;
  /// Watch-list: the present objects come first, then a bookmark that `ends_initial_events`.
  bool send_initial_events = false;
  /// The server ends the watch after this long. If it does not, the client does 30 s later, which
  /// is how a connection that died in silence is noticed on HTTP/1.1.
  Duration duration = forever;
  /// The deadline and the retries until the watch is open.
  CallOptions call{};
};

/// What a server does with a field that the kind does not have.
enum class FieldValidation : std::uint8_t { warn, strict, ignore };

/// For creates, updates and patches.
struct WriteOptions {
  /// The name under which the server records the fields that are written. Empty means the client's.
  std::string field_manager{};
  /// The server checks the write and answers as usual, but stores nothing.
  bool dry_run = false;
  /// By default the server drops a field that the kind lacks, and warns. `strict` refuses the
  /// write.
  FieldValidation field_validation = FieldValidation::warn;
  /// The deadline and the retries of this call.
  CallOptions call{};
};

/// For a server-side apply of a T.
template <class T>
struct ApplyOptions {
  /// Who owns the applied fields. Empty means the client's field manager. What this manager applied
  /// before and now leaves out is removed.
  std::string field_manager{};
  /// Takes fields from other managers, where otherwise the apply would fail with a conflict.
  bool force = false;
  /// Plain fields that are sent even when they are zero, such as `paused: false`.
  std::vector<FieldPath<T>> zeros{};
  /// The server checks the apply and answers as usual, but stores nothing.
  bool dry_run = false;
  /// The deadline and the retries of this call.
  CallOptions call{};
};

/// What happens to the objects that a deleted one owns.
enum class Propagation : std::uint8_t {
  /// They are deleted after it.
  background,
  /// They are deleted before it.
  foreground,
  /// They stay.
  orphan,
};

/// For deletes.
struct RemoveOptions {
  /// What becomes of the objects that it owns. Empty leaves it to the object's finalizers and its
  /// kind. A Job then orphans its Pods.
  std::optional<Propagation> propagation{};
  /// How long a Pod has to stop. Empty means what its spec says.
  std::optional<std::chrono::seconds> grace_period{};
  /// Preconditions. Where `uid` or `resource_version` is set, any other object or version is a
  /// conflict.
  std::string uid{};
  std::string resource_version{};
  /// The server checks the delete and answers as usual, but deletes nothing.
  bool dry_run = false;
  /// The deadline and the retries of this call.
  CallOptions call{};
};

}  // namespace kubeloop
