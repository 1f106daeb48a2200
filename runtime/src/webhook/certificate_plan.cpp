#include "webhook/certificate_plan.hpp"

#include <algorithm>
#include <chrono>
#include <kubeloop/object/duration_text.hpp>
#include <ranges>
#include <utility>

namespace kubeloop::detail {
namespace {

/// The API servers of one cluster may not agree on the time.
constexpr Duration certificate_backdating = std::chrono::hours(24);
/// An API server learns of a bundle through a watch of its own, a moment after we do.
constexpr Duration bundle_propagation = std::chrono::seconds(1);
constexpr Duration secret_restoration_delay = std::chrono::seconds(5);
constexpr std::size_t max_kept_authorities = 3;
constexpr std::size_t max_bundle_size = 32;

const std::string& pem_of_authority(const Authority& authority) {
  return authority.identity.certificate_pem;
}

bool is_in_bundle(const CaBundle& bundle, const std::string& certificate) {
  return std::ranges::find(bundle, certificate) != bundle.end();
}

/// Gives `certificate` an entry in `next`, with its time in `last` or else with `now`.
void carry_first_sight(const std::map<std::string, TimePoint>& last,
                       std::map<std::string, TimePoint>& next, const std::string& certificate,
                       TimePoint now) {
  const auto known = last.find(certificate);
  next.emplace(certificate, known == last.end() ? now : known->second);
}

}  // namespace

void check_authority_lifetime(Duration lifetime) {
  if (lifetime >= std::chrono::seconds(30) && lifetime <= std::chrono::years(100)) return;
  throw InvalidArgument("--webhook-ca-lifetime must be from 30 seconds to 100 years, not " +
                        format_duration(lifetime));
}

CertificatePlan::CertificatePlan(Duration authority_lifetime,
                                 const std::vector<std::string>& holders)
    : lifetime_(authority_lifetime),
      settling_(std::min<Duration>(lifetime_ / 12, std::chrono::minutes(10))),
      retirement_(std::min<Duration>(lifetime_ / 3, std::chrono::hours(1))) {
  check_authority_lifetime(lifetime_);
  for (const std::string& name : holders) holders_.push_back({.name = name});
}

void CertificatePlan::saw_secret(std::vector<Authority> authorities, TimePoint now) {
  authorities_ = std::move(authorities);
  secret_is_fresh_ = true;
  secret_missing_since_.reset();
  note_strangers(now);
}

void CertificatePlan::saw_no_secret(TimePoint now) {
  secret_is_fresh_ = false;
  if (!secret_missing_since_) secret_missing_since_ = now;
}

void CertificatePlan::saw_holder(std::size_t index, const std::vector<CaBundle>& bundles,
                                 TimePoint now) {
  Holder& holder = holders_.at(index);
  std::map<std::string, TimePoint> trusted;
  for (const std::string& certificate : bundles | std::views::take(1) | std::views::join) {
    const auto has_it = [&](const CaBundle& bundle) { return is_in_bundle(bundle, certificate); };
    if (std::ranges::all_of(bundles, has_it)) {
      carry_first_sight(holder.trusted, trusted, certificate, now);
    }
  }
  holder.bundles = bundles;
  holder.trusted = std::move(trusted);
  note_strangers(now);
}

void CertificatePlan::note_strangers(TimePoint now) {
  std::map<std::string, TimePoint> strangers;
  for (const Holder& holder : holders_) {
    if (!holder.bundles) continue;
    for (const std::string& certificate : *holder.bundles | std::views::join) {
      if (std::ranges::count(authorities_, certificate, pem_of_authority) == 0) {
        carry_first_sight(strangers_, strangers, certificate, now);
      }
    }
  }
  strangers_ = std::move(strangers);
}

bool CertificatePlan::should_restore_secret(TimePoint now) const {
  return secret_missing_since_ && now - *secret_missing_since_ >= secret_restoration_delay;
}

std::optional<CertificatePlan::Succession> CertificatePlan::succession(Time now) const {
  const auto is_young = [&](const Authority& authority) {
    return authority.validity.covers(now) && authority.validity.until - now > lifetime_ / 2;
  };
  if (!secret_is_fresh_ || std::ranges::any_of(authorities_, is_young)) return std::nullopt;
  std::vector<Authority> kept = authorities_;
  std::erase_if(kept, [&](const Authority& authority) { return authority.validity.until <= now; });
  while (kept.size() > max_kept_authorities) kept.erase(kept.begin());
  return Succession{.kept = std::move(kept),
                    .validity = {.from = now - certificate_backdating, .until = now + lifetime_}};
}

TimePoint CertificatePlan::trusted_since(const Authority& authority) const {
  TimePoint since = TimePoint::min();
  for (const Holder& holder : holders_) {
    if (holder.is_unused()) continue;
    const auto found = holder.trusted.find(pem_of_authority(authority));
    if (found == holder.trusted.end()) return TimePoint::max();
    since = std::max(since, found->second);
  }
  return since;
}

bool CertificatePlan::is_trusted_for(const Authority& authority, Duration time,
                                     TimePoint now) const {
  return trusted_since(authority) <= now - time;
}

bool CertificatePlan::is_usable(const Authority& authority, Time now) const {
  return authority.validity.covers(now) && authority.validity.until - now > settling_;
}

bool CertificatePlan::is_needed(const std::string& certificate) const {
  return std::ranges::count(authorities_, certificate, pem_of_authority) > 0 ||
         (serving_ && pem_of_authority(serving_->authority) == certificate);
}

CaBundle CertificatePlan::wanted_bundle(CaBundle bundle, Now now) const {
  const auto has_taken_over = [&](const Authority& authority) {
    return is_usable(authority, now.calendar) && is_trusted_for(authority, retirement_, now.steady);
  };
  if (secret_is_fresh_ && std::ranges::any_of(authorities_, has_taken_over)) {
    std::erase_if(bundle, [&](const std::string& certificate) {
      const auto stranger = strangers_.find(certificate);
      return stranger != strangers_.end() && now.steady - stranger->second >= retirement_ &&
             !is_needed(certificate);
    });
  }
  const auto add = [&](const Authority& authority) {
    if (is_in_bundle(bundle, pem_of_authority(authority))) return;
    // Replicas stay with the CA that they have, so the newest are the least likely to be in use.
    for (std::size_t at = bundle.size(); at > 0 && bundle.size() >= max_bundle_size; --at) {
      if (is_needed(bundle[at - 1])) continue;
      bundle.erase(bundle.begin() + static_cast<std::ptrdiff_t>(at - 1));
    }
    bundle.push_back(pem_of_authority(authority));
  };
  if (serving_) add(serving_->authority);
  for (const Authority& authority : authorities_) add(authority);
  return bundle;
}

const Authority* CertificatePlan::best_authority(Now now) const {
  std::vector<const Authority*> oldest_first;
  for (const Authority& authority : authorities_) {
    if (is_usable(authority, now.calendar)) oldest_first.push_back(&authority);
  }
  std::ranges::sort(oldest_first, {},
                    [](const Authority* authority) { return authority->validity.until; });
  for (const Authority* authority : oldest_first | std::views::reverse) {
    if (is_trusted_for(*authority, settling_, now.steady)) return authority;
  }
  const Authority* present = serving_ ? &serving_->authority : nullptr;
  if (present != nullptr && is_usable(*present, now.calendar) &&
      is_trusted_for(*present, {}, now.steady)) {
    return present;
  }
  // A replica that has just started cannot know for how long each has been trusted.
  for (const Authority* authority : oldest_first) {
    if (is_trusted_for(*authority, {}, now.steady)) return authority;
  }
  if (present != nullptr && present->validity.covers(now.calendar)) return present;
  return oldest_first.empty() ? nullptr : oldest_first.front();
}

std::optional<CertificatePlan::Serving> CertificatePlan::next_certificate(Now now) const {
  const Authority* authority = best_authority(now);
  if (authority == nullptr) return std::nullopt;
  const Validity validity{
      .from = now.calendar - certificate_backdating,
      .until = std::min(now.calendar + (lifetime_ / 3), authority->validity.until)};
  if (serving_ && serving_->authority == *authority && serving_->validity.covers(now.calendar)) {
    const Time end = serving_->validity.until;
    if (end - now.calendar > lifetime_ / 6 || end >= validity.until) return std::nullopt;
  }
  return Serving{.authority = *authority, .validity = validity};
}

std::string CertificatePlan::trouble(Now now) const {
  if (!serving_) return "there is no certificate yet";
  if (!serving_->validity.covers(now.calendar)) return "the certificate has expired";
  for (const Holder& holder : holders_) {
    if (!holder.bundles) return holder.name + " has not been read";
    if (!holder.is_unused() && !holder.trusted.contains(pem_of_authority(serving_->authority))) {
      return holder.name + " does not trust the certificate";
    }
  }
  if (is_trusted_for(serving_->authority, bundle_propagation, now.steady)) return {};
  return "the API server may not yet trust the certificate";
}

TimePoint CertificatePlan::next_look(TimePoint now) const {
  const TimePoint usual = now + (settling_ / 2);
  const TimePoint since = serving_ ? trusted_since(serving_->authority) : TimePoint::max();
  const bool is_about_to_be_ready = since <= now && since > now - bundle_propagation;
  return is_about_to_be_ready ? std::min(usual, since + bundle_propagation) : usual;
}

}  // namespace kubeloop::detail
