#include "webhook/conversion_review.hpp"

#include <fmt/core.h>

#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/fields.hpp>

#include "base/quote.hpp"
#include "object/lookup.hpp"
#include "webhook/review_document.hpp"

namespace kubeloop::detail {

KUBELOOP_FIELDS(ConversionAsked, uid, (desired_version, .name("desiredAPIVersion")), objects)
KUBELOOP_FIELDS(ConversionBody, api_version, kind, request)

namespace {

constexpr Duration server_conversion_timeout = std::chrono::seconds(30);
constexpr std::size_t conversions_between_yields = 32;

bool same_but_for_labels(const ObjectMeta& before, ObjectMeta after) {
  after.labels = before.labels;
  after.annotations = before.annotations;
  return before == after;
}

/// Gives `converted` the metadata of `sent`, to the letter, with its own labels and annotations.
void restore_sent_metadata(const Json& sent, Json& converted) {
  JsonObject metadata = lookup::members(sent, "metadata");
  for (const char* key : {"labels", "annotations"}) {
    lookup::copy_member(lookup::at(converted, "metadata"), metadata, key);
  }
  lookup::make(converted, "metadata") = std::move(metadata);
}

class ConversionRun {
 public:
  ConversionRun(const WebhookSet& webhooks, std::string_view wanted, const ReviewTools& tools)
      : webhooks_(webhooks), wanted_(wanted), tools_(tools), log_(tools.log) {}

  Task<ReviewAnswer> answer(const std::vector<RawJson>& objects) {
    std::string cause;
    try {
      ReviewAnswer answer{.outcome = "converted"};
      answer.converted_objects =
          co_await with_timeout(handler_time(server_conversion_timeout), convert_all(objects));
      answer.response["result"].emplace_object()["status"] = "Success";
      tools_.log.debug("converted", {{"objects", objects.size()}, {"to", wanted_}});
      co_return answer;
    } catch (const Denial& denial) {
      cause = denial.what();
      log_.warning("an object cannot be converted", {{"error", cause}});
    } catch (...) {
      cause = report_handler_failure(std::current_exception(), log_, false);
    }
    ReviewAnswer failure{.outcome = "failed"};
    JsonObject& result = failure.response["result"].emplace_object();
    result["status"] = "Failure";
    result["message"] = fmt::format("cannot convert {} to {}: {}", quote(key_.to_string()),
                                    printable(wanted_), cause);
    co_return failure;
  }

 private:
  Task<std::string> convert_all(const std::vector<RawJson>& objects) {
    std::string converted = "[";
    std::size_t read = 0;
    for (std::size_t done = 0; done < objects.size();) {
      const RawJson& object = objects[done];
      const std::string_view text = object ? std::string_view(object.text()) : "null";
      const Json result = co_await convert(text);
      converted.append(done == 0 ? "" : ",").append(write_json(result));
      read += object.text().size();
      if (excess_of(converted.size(), read) > max_excess_bytes) {
        throw Denial("the converted objects are far larger than those that were sent");
      }
      if (++done % conversions_between_yields == 0) co_await yield();
    }
    converted += ']';
    co_return converted;
  }

  Task<Json> convert(std::string_view text) {
    ReviewDocument document(text);
    Json& sent = document.json();
    key_.name = lookup::text(sent, "metadata", "name");
    key_.namespace_ = lookup::text(sent, "metadata", "namespace");
    log_ = tools_.log.with({{"key", key_.to_string()}, {"to", wanted_}});
    const std::string_view api_version = lookup::text(sent, "apiVersion");
    const std::string_view kind_name = lookup::text(sent, "kind");
    const ConvertedKind* kind = webhooks_.conversion_of(group_of(api_version), kind_name);
    const TypeTable* from = kind != nullptr ? kind->version(api_version) : nullptr;
    const TypeTable* to = kind != nullptr ? kind->version(wanted_) : nullptr;
    if (from == nullptr || to == nullptr) {
      throw Denial(fmt::format("the operator has no such conversion of {} from {}",
                               quote(kind_name), quote(api_version)));
    }
    if (from == to) co_return std::move(sent);

    std::shared_ptr<void> value;
    try {
      value = document.decode(*from, sent);
    } catch (const DecodeError& error) {
      throw Denial(error.what());
    }
    WebhookContext context(tools_.reader, log_);
    const std::vector<const ConversionStep*> route = kind->route(from, to);
    for (const ConversionStep* step : route) {
      std::shared_ptr<void> next = step->to->make();
      const ObjectMeta& before = metadata_of(*step->from, value.get());
      metadata_of(*step->to, next.get()) = before;
      co_await step->call(value.get(), next.get(), context);
      if (!same_but_for_labels(before, metadata_of(*step->to, next.get()))) {
        throw Denial(
            "its converter changed metadata other than labels and annotations. It must set the "
            "target's members, and not replace the target.");
      }
      value = std::move(next);
    }
    Json converted = encode_json(*to, value.get());
    restore_sent_metadata(sent, converted);
    co_return converted;
  }

  const WebhookSet& webhooks_;
  std::string_view wanted_;
  const ReviewTools& tools_;
  /// Both are of the object that is being converted.
  ObjectKey key_;
  Logger log_;
};

}  // namespace

ConversionBody ConversionBody::parse(std::string_view text) {
  ConversionBody body;
  decode_wire({Encoding::json, text}, *table_of<ConversionBody>(), {}, &body);
  return body;
}

Task<ReviewAnswer> review_conversion(const WebhookSet& webhooks, const ConversionAsked& request,
                                     const ReviewTools& tools) {
  const std::string_view wanted = lookup::text(request.desired_version);
  if (wanted.empty()) throw DecodeError("request.desiredAPIVersion is missing");
  if (!request.objects) throw DecodeError("request.objects must be a list");
  ConversionRun run(webhooks, wanted, tools);
  co_return co_await run.answer(*request.objects);
}

}  // namespace kubeloop::detail
