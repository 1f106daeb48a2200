#include "webhook/certificate_keeper.hpp"

#include <algorithm>
#include <chrono>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <mutex>
#include <utility>

#include "base/backoff.hpp"
#include "base/base64.hpp"
#include "base/quote.hpp"
#include "object/lookup.hpp"
#include "object/names.hpp"

namespace kubeloop::detail {
namespace {

constexpr const char* authority_certificates_entry = "ca.crt";
constexpr const char* authority_keys_entry = "ca.key";
constexpr Duration certificate_step_limit = std::chrono::seconds(20);

ApiResource authority_secret_kind() { return {"", "v1", "Secret", "secrets"}; }

std::string holder_title(const BundleHolder& holder) {
  return holder.resource.kind + ' ' + holder.name;
}

std::vector<std::string> holder_titles(const std::vector<BundleHolder>& holders) {
  std::vector<std::string> titles(holders.size());
  std::ranges::transform(holders, titles.begin(), holder_title);
  return titles;
}

Patch patch_of_authorities(const std::vector<Authority>& authorities, const std::string& version) {
  TlsIdentity all;
  for (const Authority& authority : authorities) {
    all.certificate_pem += authority.identity.certificate_pem;
    all.key_pem += authority.identity.key_pem;
  }
  Json patch;
  lookup::make(patch, "metadata")["resourceVersion"] = version;
  JsonObject& data = lookup::make(patch, "data");
  data[authority_certificates_entry] = encode_base64(all.certificate_pem);
  data[authority_keys_entry] = encode_base64(all.key_pem);
  return Patch::merge(patch);
}

}  // namespace

struct CertificateKeeper::Trouble {
  std::mutex mutex;
  std::string text;
};

CertificateKeeper::CertificateKeeper(Client client, const WebhookSet& webhooks,
                                     const CertificateKeeperOptions& options)
    : client_(std::move(client)),
      names_{.operator_name = options.operator_name, .namespace_ = client_.default_namespace()},
      holders_(bundle_holders(names_, webhooks)),
      plan_(options.authority_lifetime, holder_titles(holders_)),
      log_(options.log),
      expiry_(options.metrics.gauge("kubeloop_webhook_ca_expiry_timestamp_seconds",
                                    "When the CA of the webhooks' own certificate expires.")),
      trouble_(std::make_shared<Trouble>()) {
  if (dns_1035_label_problem(names_.service()) || dns_label_problem(names_.namespace_)) {
    throw InvalidArgument(
        "--webhook-own-cert makes a certificate for the operator's Service, but " +
        quote(names_.host()) + " cannot be the name of one");
  }
  const auto follow_calendar = [this](std::shared_ptr<RoundTripper> next) {
    calendar_ = std::make_shared<ServerCalendar>(client_.loop(), std::move(next));
    return calendar_;
  };
  client_.detail_scope(follow_calendar, nullptr);
  trouble_->text = plan_.trouble(now());
}

std::function<void()> CertificateKeeper::readiness_check() const {
  return [trouble = trouble_] {
    const std::scoped_lock lock(trouble->mutex);
    if (!trouble->text.empty()) throw Error(trouble->text);
  };
}

Task<> CertificateKeeper::run(Serve serve) {
  std::vector<Task<>> tasks;
  tasks.push_back(keep(std::move(serve)));
  tasks.push_back(watch(authority_secret_kind(), {names_.namespace_, names_.secret()}));
  for (const BundleHolder& holder : holders_) {
    tasks.push_back(watch(holder.resource, {.name = holder.name}));
  }
  return run_all(std::move(tasks));
}

Task<> CertificateKeeper::keep(Serve serve) {
  const Loop& loop = client_.loop();
  Backoff retries(std::chrono::milliseconds(250), std::chrono::seconds(10));
  // Another program may undo each write.
  Backoff pauses(std::chrono::milliseconds(20), std::chrono::seconds(5));
  TimePoint calm_from = loop.now();
  while (true) {
    has_news_ = false;
    round_ = {};
    plan_.begin_round();
    co_await attempt("keep the webhooks' CA in the Secret " + names_.secret(), keep_secret());
    for (std::size_t index = 0; index < holders_.size(); ++index) {
      co_await attempt("put the webhooks' CA in " + holder_title(holders_[index]),
                       keep_holder(index));
    }
    co_await attempt("renew the webhooks' certificate", keep_certificate(serve));
    const CertificatePlan::Now end = now();
    {
      const std::scoped_lock lock(trouble_->mutex);
      trouble_->text = plan_.trouble(end);
    }

    TimePoint due = plan_.next_look(end.steady);
    if (round_.failed) {
      due = std::min(due, loop.after(loop.jitter(retries.next(), 0.2)));
    } else {
      retries.reset();
    }
    if (round_.wrote) {
      if (loop.now() >= calm_from) pauses.reset();
      calm_from = loop.after(std::chrono::seconds(10));
      co_await sleep_for(pauses.next());
    }
    if (!has_news_) co_await news_.wait_until(due);
  }
}

Task<> CertificateKeeper::attempt(std::string aim, Task<> step) {
  std::string problem;
  try {
    co_await with_timeout(certificate_step_limit, std::move(step));
    reported_.erase(aim);
    co_return;
  } catch (const ApiError& error) {
    // Most likely another replica has just done the same.
    if (!error.is_conflict()) problem = error.what();
  } catch (const Error& error) {
    problem = error.what();
  }
  round_.failed = true;
  if (!problem.empty() && std::exchange(reported_[aim], problem) != problem) {
    log_.warning("cannot " + aim, {{"error", problem}});
  }
}

Task<> CertificateKeeper::watch(ApiResource resource, ObjectKey key) {
  const Loop& loop = client_.loop();
  const auto objects = client_.metadata(resource, key.namespace_);
  const WatchOptions options{.fields = FieldSelector::equals("metadata.name", key.name),
                             .duration = std::chrono::minutes(10)};
  Backoff waits(std::chrono::milliseconds(250), std::chrono::seconds(10));
  std::string reported;
  while (true) {
    const TimePoint began = loop.now();
    try {
      auto stream = co_await objects.watch(options);
      reported.clear();
      // It may have been deleted while there was no watch.
      note_news();
      while (co_await stream.next()) note_news();
    } catch (const Error& error) {
      if (std::exchange(reported, error.what()) != error.what()) {
        log_.warning("cannot watch for changes to the webhooks' CA, so one may be noticed late",
                     {{"error", reported}});
      }
    }
    if (loop.now() - began > std::chrono::minutes(1)) waits.reset();
    co_await sleep_for(loop.jitter(waits.next(), 0.2));
  }
}

Task<> CertificateKeeper::keep_secret() {
  const auto secrets = client_.dynamic(authority_secret_kind(), names_.namespace_);
  const std::string name = names_.secret();
  Ref<DynamicObject> secret = co_await secrets.find(name);
  if (!secret) {
    plan_.saw_no_secret(now().steady);
    if (!plan_.should_restore_secret(now().steady)) throw Error("it does not exist");
    // Empty, since an apply would overwrite what another replica has put there meanwhile.
    const DynamicObject empty{.api_version = "v1", .kind = "Secret", .metadata = {.name = name}};
    round_.wrote = true;
    secret = std::make_shared<const DynamicObject>(co_await secrets.apply(empty));
    log_.info("put back the Secret of the webhooks' CA", {{"secret", name}});
  }
  note_secret(*secret);

  std::optional<CertificatePlan::Succession> next = plan_.succession(now().calendar);
  if (!next) co_return;
  next->kept.push_back({.identity = sign_certificate({.common_name = "kubeloop webhook CA",
                                                      .validity = next->validity,
                                                      .is_authority = true})});
  const Patch patch = patch_of_authorities(next->kept, secret->metadata.resource_version);
  round_.wrote = true;
  note_secret(co_await secrets.patch(name, patch));
  log_.info("made a CA for the webhooks",
            {{"secret", name}, {"expires", next->validity.until.to_string()}});
}

Task<> CertificateKeeper::keep_holder(std::size_t index) {
  const BundleHolder& holder = holders_[index];
  const auto objects = client_.dynamic(holder.resource);
  const Ref<DynamicObject> object = co_await objects.find(holder.name);
  JsonArray operations;
  for (const PlacedBundle& bundle : note_holder(index, object)) {
    const CaBundle wanted = plan_.wanted_bundle(bundle.certificates, now());
    const std::string text = bundle_text(wanted);
    if (wanted.empty() || text == bundle.text) continue;
    operations.emplace_back(JsonObject{{"op", "add"}, {"path", bundle.pointer}, {"value", text}});
  }
  if (operations.empty()) co_return;
  if (object->metadata.annotations.contains(cert_manager_injection)) {
    throw Error(std::string("its annotation ") + cert_manager_injection +
                " has cert-manager write there. Apply the manifests of --webhook-own-cert.");
  }
  operations.emplace_back(JsonObject{{"op", "replace"},
                                     {"path", "/metadata/resourceVersion"},
                                     {"value", object->metadata.resource_version}});
  const Patch patch = Patch::json(operations);
  round_.wrote = true;
  note_holder(index,
              std::make_shared<const DynamicObject>(co_await objects.patch(holder.name, patch)));
  log_.info("updated the CAs that the API server trusts", {{"object", holder_title(holder)}});
}

Task<> CertificateKeeper::keep_certificate(const Serve& serve) {
  std::optional<CertificatePlan::Serving> next = plan_.next_certificate(now());
  if (!next) co_return;
  serve(sign_certificate(
      {.common_name = names_.service(), .hosts = {names_.host()}, .validity = next->validity},
      next->authority.identity));
  const Time authority_end = next->authority.validity.until;
  expiry_.set(static_cast<double>(authority_end.unix_seconds()));
  log_.info("serving a new certificate", {{"expires", next->validity.until.to_string()},
                                          {"ca_expires", authority_end.to_string()}});
  plan_.began_serving(std::move(*next));
}

void CertificateKeeper::note_secret(const DynamicObject& secret) {
  const auto entry = [&secret](const char* key) {
    const Json* found = secret.find({"data", key});
    return found == nullptr ? "" : decode_base64(lookup::text(*found)).value_or("");
  };
  plan_.saw_secret(authorities_in(entry(authority_certificates_entry), entry(authority_keys_entry)),
                   now().steady);
}

std::vector<PlacedBundle> CertificateKeeper::note_holder(std::size_t index,
                                                         const Ref<DynamicObject>& holder) {
  std::vector<PlacedBundle> placed;
  if (holder) placed = bundles_in(*holder, names_);
  std::vector<CaBundle> bundles(placed.size());
  std::ranges::transform(placed, bundles.begin(), &PlacedBundle::certificates);
  plan_.saw_holder(index, bundles, now().steady);
  return placed;
}

void CertificateKeeper::note_news() {
  has_news_ = true;
  news_.notify_all();
}

CertificatePlan::Now CertificateKeeper::now() const {
  return {.steady = client_.loop().now(), .calendar = calendar_->now()};
}

}  // namespace kubeloop::detail
