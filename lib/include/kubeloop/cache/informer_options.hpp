// What informers and reflectors are told, and what they report.
#pragma once

#include <exception>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/cache/cache_memory.hpp>
#include <kubeloop/object/selector.hpp>

namespace kubeloop {

/// How a reflector gets the objects that exist already.
struct ListingOptions {
  /// Asks for them as the start of the watch, which spares the server's memory. If the server
  /// refuses, they are listed.
  bool watch_list = true;
  /// If a watch-list sends neither a further object nor its end for this long, they are listed,
  /// then and from then on.
  Duration watch_list_patience = std::chrono::seconds(10);
  /// Objects in each request of a list; 0 asks for all at once. A relist from a known version
  /// does too, so that the server's watch cache can answer it.
  std::int64_t page_size = 500;
  /// Lets the server answer the first list from its own cache, however old. That is cheaper for it,
  /// but a restarted program may then see a state from before its own last writes.
  bool allow_stale_start = false;
};

/// Which objects a Reflector follows, and how. By default it follows all.
struct ReflectorOptions {
  /// The server sends only the objects that match both `labels` and `fields`.
  Selector labels{};
  FieldSelector fields{};
  /// How the objects that exist already are fetched.
  ListingOptions listing{};
  /// As `InformerOptions::decoded_budget`.
  std::size_t decoded_budget = default_decoded_budget;
};

/// Which objects an Informer caches, and how. By default it caches all.
struct InformerOptions {
  /// The server sends only the objects that match both `labels` and `fields`. To the cache, one
  /// that stops matching is deleted.
  Selector labels{};
  FieldSelector fields{};
  /// How often handlers get every cached object again, as an update that `is_resync()`. No server
  /// is asked. Zero means never; otherwise at least a second.
  Duration resync{};
  /// How the objects that exist already are fetched.
  ListingOptions listing{};
  /// How many bytes of objects stay decoded beside the packed ones; or `unlimited_budget`.
  std::size_t decoded_budget = default_decoded_budget;
};

/// Why a list or a watch failed. It is being tried again.
struct WatchFailure {
  /// What failed and why, as the log says it.
  std::string message{};
  /// The HTTP status with which the server refused, or 0.
  int code = 0;
  /// The exception itself, for a caller that needs its type.
  std::exception_ptr error{};
};

}  // namespace kubeloop
