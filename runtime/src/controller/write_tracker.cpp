#include "controller/write_tracker.hpp"

#include <algorithm>
#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/object/codec.hpp>

#include <boost/url/parse.hpp>

#include "client/framing.hpp"
#include "client/reply_status.hpp"
#include "object/lookup.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::detail {
namespace {

struct WriteTarget {
  std::string group{};
  std::string plural{};
  ObjectKey key{};
  std::string subresource{};
  bool is_delete = false;
};

/// Empty for a request that changes no object that a cache could hold.
std::optional<WriteTarget> write_target_of(const HttpRequest& request) {
  if (request.method == HttpMethod::get || request.method == HttpMethod::head) return std::nullopt;
  const auto url = boost::urls::parse_origin_form(request.target);
  if (!url || url->params().contains("dryRun")) return std::nullopt;
  if (request.method == HttpMethod::delete_ &&
      request.body.find("\"dryRun\"") != std::string::npos) {
    return std::nullopt;
  }
  std::vector<std::string> path(url->segments().begin(), url->segments().end());
  if (!path.empty() && path[0] == "api") path.insert(path.begin() + 1, "");
  if (path.size() < 4) return std::nullopt;

  WriteTarget target{.group = path[1], .is_delete = request.method == HttpMethod::delete_};
  std::size_t at = 3;
  if (path.size() >= 6 && path[3] == "namespaces" && path[5] != "status" && path[5] != "finalize") {
    target.key.namespace_ = path[4];
    at = 5;
  }
  path.resize(std::max(path.size(), at + 3));
  target.plural = path[at];
  target.key.name = path[at + 1];
  target.subresource = path[at + 2];
  // The others, such as eviction and token, answer with something that is not the object.
  const bool answers_with_object = request.method != HttpMethod::post || target.key.name.empty();
  return answers_with_object ? std::optional(target) : std::nullopt;
}

std::string field_text(const Json& object, const std::string& path) {
  const Json* value = lookup::find_dotted(object, path);
  if (value == nullptr) return "";
  return value->is_string() ? std::string(value->get_string()) : write_json(*value);
}

bool is_selected(const ViewSpec& view, const WireObject& wire, const ObjectMeta& metadata) {
  if (!view.labels.matches(metadata.labels)) return false;
  if (view.fields.empty()) return true;
  Json object;
  if (wire.encoding == Encoding::json) {
    object = parse_json(wire.bytes);
  } else if (view.table->built_in) {
    const std::shared_ptr<void> typed = view.table->make();
    decode_message(*view.table, wire.bytes, typed.get());
    object = encode_json(*view.table, typed.get());
  } else {
    object.emplace_object()["metadata"] = to_json(metadata);
  }
  return std::ranges::all_of(view.fields.terms(), [&](const FieldSelector::Term& term) {
    const std::string text = field_text(object, term.field);
    // A server compares an absent field as "", "false" or "0", by its type.
    const bool equal =
        text == term.value || (text.empty() && (term.value == "false" || term.value == "0"));
    return equal != term.negated;
  });
}

class WriteTracker final : public RoundTripper {
 public:
  WriteTracker(std::shared_ptr<RoundTripper> next, Loop loop, std::string cluster,
               std::shared_ptr<const Declaration> declaration, std::shared_ptr<WriteLedger> ledger)
      : next_(std::move(next)),
        loop_(std::move(loop)),
        cluster_(std::move(cluster)),
        declaration_(std::move(declaration)),
        ledger_(std::move(ledger)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    std::optional<WriteTarget> target = write_target_of(request);
    const bool cached =
        target && std::ranges::any_of(declaration_->sources,
                                      [&](const auto& source) { return holds(*source, *target); });
    if (!cached) return next_->round_trip(std::move(request));
    return track(std::move(request), std::move(*target));
  }

 private:
  [[nodiscard]] bool holds(const SourceSpec& source, const WriteTarget& target) const {
    return source.view.cluster == cluster_ && source.view.resource.group == target.group &&
           source.view.resource.plural == target.plural;
  }

  Task<HttpResponse> track(HttpRequest request, WriteTarget target) {
    HttpResponse response = co_await next_->round_trip(std::move(request));
    if (response.status < 200 || response.status >= 300) co_return response;
    std::string body = co_await read_all(*response.body, std::string::npos);
    enter_reply(target, encoding_of(response.headers), body);
    response.body = make_body(std::move(body));
    co_return response;
  }

  void enter_reply(const WriteTarget& target, Encoding encoding, std::string_view body) {
    if (const auto status = target.is_delete ? status_in(body) : std::nullopt) {
      if (target.key.name.empty()) return;
      enter_for_each_cache(target, target.key, [&](const ViewSpec& /*view*/) {
        return Expectation{.sign = Expectation::Sign::absence,
                           .uid = status->details ? status->details->uid : ""};
      });
    } else if (target.is_delete && target.key.name.empty()) {
      DeletedItems items(*this, target);
      make_list_splitter(encoding, items)->feed(body);
    } else {
      enter(target, {encoding, encoding == Encoding::json ? body : open_envelope(body).raw});
    }
  }

  void enter(const WriteTarget& target, const WireObject& wire) {
    using enum Expectation::Sign;
    const ObjectMeta metadata = decode_wire_metadata(wire);
    const bool deleting = metadata.deletion_timestamp.has_value();
    // Taking the last finalizer away deletes the object, and answers with its old version.
    const bool removed = deleting && metadata.finalizers.empty() &&
                         metadata.deletion_grace_period_seconds == 0 &&
                         target.plural != "namespaces";
    enter_for_each_cache(target, key_of(metadata), [&](const ViewSpec& view) -> Expectation {
      if (removed) return {.sign = absence, .uid = metadata.uid};
      if (target.is_delete && !deleting) return {.sign = deletion, .uid = metadata.uid};
      const bool unfiltered = view.labels.empty() && view.fields.empty();
      // A Scale has its object's version, but not its labels.
      const bool selected =
          target.subresource == "scale" ? unfiltered : is_selected(view, wire, metadata);
      return {.sign = selected ? version : absence,
              .resource_version = metadata.resource_version,
              .uid = metadata.uid};
    });
  }

  template <class Make>
  void enter_for_each_cache(const WriteTarget& target, const ObjectKey& key, const Make& make) {
    for (const auto& source : declaration_->sources) {
      if (!holds(*source, target)) continue;
      for (const SourceSpec::Cache& cache : source->caches) {
        if (!cache.namespace_.empty() && cache.namespace_ != key.namespace_) continue;
        Expectation expectation = make(source->view);
        expectation.key = key;
        expectation.expires = loop_.after(10 * own_write_wait);
        ledger_->expect(*cache.informer, std::move(expectation), loop_.now());
      }
    }
  }

  class DeletedItems final : public ListSink {
   public:
    DeletedItems(WriteTracker& tracker, const WriteTarget& target)
        : tracker_(tracker), target_(target) {}
    void add(const WireObject& item) override { tracker_.enter(target_, item); }
    void restart() override {}

   private:
    WriteTracker& tracker_;
    const WriteTarget& target_;
  };

  std::shared_ptr<RoundTripper> next_;
  Loop loop_;
  std::string cluster_;
  std::shared_ptr<const Declaration> declaration_;
  std::shared_ptr<WriteLedger> ledger_;
};

}  // namespace

Middleware track_writes(Loop loop, std::string cluster,
                        std::shared_ptr<const Declaration> declaration,
                        std::shared_ptr<WriteLedger> ledger) {
  return
      [loop = std::move(loop), cluster = std::move(cluster), declaration = std::move(declaration),
       ledger = std::move(ledger)](std::shared_ptr<RoundTripper> next) {
        return std::make_shared<WriteTracker>(std::move(next), loop, cluster, declaration, ledger);
      };
}

}  // namespace kubeloop::detail
