#include "fake/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/base64.hpp"
#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/webhook_calls.hpp"

namespace kubeloop::fake::detail {
namespace {

/// Where a list goes on. A negative revision means the newest state.
struct ContinueToken {
  std::int64_t revision = 0;
  std::string start{};

  static ContinueToken parse(std::string_view text) {
    Json token;
    try {
      token = parse_json(kubeloop::detail::decode_base64_url(text).value_or(""));
    } catch (const DecodeError&) {
      token = nullptr;
    }
    ContinueToken parsed{.revision = lookup::integer(token, "rv"),
                         .start = std::string(lookup::text(token, "start"))};
    if (parsed.revision == 0 || parsed.start.empty()) {
      throw Refusal::bad_request("invalid continue token: continue key is not valid");
    }
    return parsed;
  }

  [[nodiscard]] std::string to_string() const {
    std::string text = kubeloop::detail::encode_base64(fmt::format(
        R"({{"v":"meta.k8s.io/v1","rv":{},"start":{}}})", revision, Refusal::quoted(start)));
    std::erase(text, '=');
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
    return text;
  }
};

ContinueToken resume_list(std::string_view text, const Store& store) {
  ContinueToken token = ContinueToken::parse(text);
  if (token.revision < 0) token.revision = store.latest();
  if (token.revision >= store.oldest()) return token;
  token.revision = -1;
  throw Refusal::expired(
      "The provided continue parameter is too old to display a consistent list result. You can "
      "start a new list without the continue parameter, or use the continue token in this response "
      "to retrieve the remainder of the results.",
      token.to_string());
}

}  // namespace

std::int64_t requested_revision(std::string_view text) {
  const auto revision = text.empty() ? 0 : parse_whole_number(text).value_or(-1);
  if (revision >= 0) return revision;
  throw Refusal::bad_request(
      fmt::format("invalid resource version: resourceVersion: Invalid value: {0}: "
                  "strconv.ParseUint: parsing {0}: invalid syntax",
                  Refusal::quoted(text)));
}

Selection::Selection(const Target& target, const ServedResource& resource)
    : namespace_(target.in_namespace ? target.info.namespace_ : ""),
      version_(target.query.text("resourceVersion")),
      match_(target.query.text("resourceVersionMatch")),
      continue_(target.query.text("continue")),
      limit_(target.query.number("limit").value_or(0)),
      timeout_seconds_(target.query.number("timeoutSeconds").value_or(0)),
      send_initial_(target.query.flag("sendInitialEvents")),
      bookmarks_(target.query.flag("allowWatchBookmarks").value_or(false)) {
  try {
    labels_ = Selector::parse(target.query.text("labelSelector"));
    fields_ = FieldSelector::parse(target.query.text("fieldSelector"));
  } catch (const InvalidArgument& error) {
    throw Refusal::bad_request(fmt::format("unable to parse requirement: {}", error.what()));
  }
  const Causes causes = target.info.verb == "watch" ? watch_problems() : list_problems();
  if (!causes.empty()) throw Refusal::invalid("meta.k8s.io", "ListOptions", "", causes);
  for (const FieldSelector::Term& term : fields_.terms()) {
    if (!resource.kind().selects_by(term.field)) {
      throw Refusal::bad_request("field label not supported: " + term.field);
    }
  }
  if (!target.name.empty()) fields_ = fields_ & FieldSelector::equals("metadata.name", target.name);
  revision_ = requested_revision(version_);
}

Causes Selection::list_problems() const {
  Causes causes;
  const auto forbid = [&](std::string_view why) {
    causes.push_back(Cause::forbidden("resourceVersionMatch", why));
  };
  if (!match_.empty()) {
    if (version_.empty()) {
      forbid("resourceVersionMatch is forbidden unless resourceVersion is provided");
    }
    if (!continue_.empty()) forbid("resourceVersionMatch is forbidden when continue is provided");
    if (match_ != "Exact" && match_ != "NotOlderThan") {
      causes.push_back(
          Cause::unsupported("resourceVersionMatch", Json(match_), {"Exact", "NotOlderThan", ""}));
    }
    if (match_ == "Exact" && version_ == "0") {
      forbid(R"(resourceVersionMatch "exact" is forbidden for resourceVersion "0")");
    }
  }
  if (send_initial_) {
    causes.push_back(
        Cause::forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list"));
  }
  return causes;
}

Causes Selection::watch_problems() const {
  Causes causes;
  const auto forbid = [&](std::string_view why) {
    causes.push_back(Cause::forbidden("resourceVersionMatch", why));
  };
  if (send_initial_ && match_ != "NotOlderThan") {
    forbid("sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
  }
  if (match_.empty()) return causes;
  if (!send_initial_) {
    forbid("resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
  }
  if (match_ != "NotOlderThan") {
    causes.push_back(
        Cause::unsupported("resourceVersionMatch", Json(match_), JsonArray(1, "NotOlderThan")));
  }
  if (!continue_.empty()) forbid("resourceVersionMatch is forbidden when continue is provided");
  return causes;
}

std::optional<Duration> Selection::timeout() const {
  constexpr std::int64_t century = std::int64_t{100} * 365 * 24 * 3600;
  if (timeout_seconds_ == 0) return std::nullopt;
  return std::chrono::seconds(std::clamp<std::int64_t>(timeout_seconds_, 0, century));
}

bool Selection::matches(const Kind& kind, const Json& object) const {
  const MetadataView metadata(object);
  return labels_.matches([&](const std::string& key) { return metadata.label(key); }) &&
         fields_.matches([&](const std::string& field) { return kind.field_value(object, field); });
}

Listing Selection::list(const Store& store, const ServedResource& resource,
                        WebhookCalls& calls) const {
  ContinueToken from{.revision = store.latest()};
  if (!continue_.empty()) {
    if (revision_ != 0) {
      throw Refusal::bad_request("specifying resource version is not allowed when using continue");
    }
    from = resume_list(continue_, store);
  } else if (revision_ != 0 && (match_ == "Exact" || (match_.empty() && limit_ > 0))) {
    from.revision = revision_;
  }
  if (const std::int64_t asked = std::max(from.revision, revision_); asked > store.latest()) {
    throw Refusal::future_version(asked, store.latest());
  }
  if (from.revision < store.oldest()) {
    throw Refusal::expired("The resourceVersion for the provided list is too old.");
  }

  // A server answers resourceVersion=0 from its cache, all at once.
  const bool paged = limit_ > 0 && (version_ != "0" || !continue_.empty());
  const std::vector<Stored> range =
      store.list_at(resource.collection, namespace_, from.revision, from.start);
  const Kind& kind = resource.kind();
  Listing listing{.revision = from.revision};
  // It asks for all the conversions of a page before it runs again.
  std::int64_t awaited = 0;
  auto next = range.begin();
  for (; next != range.end(); ++next) {
    if (paged && std::ssize(listing.items) + awaited == limit_) break;
    try {
      Stored object = resource.present(*next, &calls);
      if (matches(kind, *object)) listing.items.push_back(std::move(object));
    } catch (const AnswerPending&) {
      ++awaited;
    }
  }
  if (awaited > 0) throw AnswerPending();
  if (next == range.end()) return listing;
  from.start = MetadataView(*listing.items.back()).key().to_string() + '\0';
  listing.continue_token = from.to_string();
  if (labels_.empty() && fields_.empty()) listing.remaining = range.end() - next;
  return listing;
}

}  // namespace kubeloop::fake::detail
