// What one replica does about its webhooks' certificate. Knows no server, no clock and no OpenSSL.
//
// The replicas share CAs in a Secret, and each signs a certificate of its own with one of them. So
// only a CA's change needs agreement, and three rules give that with no leader:
//
//  1. A CA gets a successor halfway through its life, and stays in the Secret until it has expired.
//  2. Every replica adds to each bundle all of the Secret's CAs, and the one that it serves with.
//     Any other CA goes only long after it left the Secret, since some replica may serve with it.
//  3. A replica moves to a newer CA only when it has seen it in every bundle for a while.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "http/x509.hpp"

namespace kubeloop::detail {

/// Throws InvalidArgument unless it is from 30 seconds to 100 years.
void check_authority_lifetime(Duration lifetime);

/// The certificates of one `caBundle`.
using CaBundle = std::vector<std::string>;

class CertificatePlan {
 public:
  /// Waits go by the replica's steady clock, and validity by the API server's calendar.
  struct Now {
    TimePoint steady{};
    Time calendar{};
  };
  /// The Secret is to hold these, and then a new CA.
  struct Succession {
    std::vector<Authority> kept{};
    Validity validity{};
  };
  /// A serving certificate.
  struct Serving {
    Authority authority{};
    Validity validity{};
  };

  /// `holders` names the objects with bundles, for messages.
  CertificatePlan(Duration authority_lifetime, const std::vector<std::string>& holders);

  /// What it knows of the Secret is now too old for a write that depends on it.
  void begin_round() { secret_is_fresh_ = false; }
  void saw_secret(std::vector<Authority> authorities, TimePoint now);
  /// The server says that there is none.
  void saw_no_secret(TimePoint now);
  /// One bundle for each of its webhooks that leads here; none if the object does not exist.
  void saw_holder(std::size_t index, const std::vector<CaBundle>& bundles, TimePoint now);
  void began_serving(Serving serving) { serving_ = std::move(serving); }

  /// Not at once, since an uninstallation also deletes it.
  [[nodiscard]] bool should_restore_secret(TimePoint now) const;
  /// Empty while the Secret needs no change.
  [[nodiscard]] std::optional<Succession> succession(Time now) const;
  /// What a bundle should become.
  [[nodiscard]] CaBundle wanted_bundle(CaBundle bundle, Now now) const;
  /// Empty while the present certificate will do, or no other can be had.
  [[nodiscard]] std::optional<Serving> next_certificate(Now now) const;
  /// Why an API server may refuse this replica's certificate. Empty if it is ready.
  [[nodiscard]] std::string trouble(Now now) const;
  /// When to look again if nothing changes.
  [[nodiscard]] TimePoint next_look(TimePoint now) const;

 private:
  struct Holder {
    std::string name{};
    /// Empty until it has been read.
    std::optional<std::vector<CaBundle>> bundles{};
    /// Since when each CA has been in all of them.
    std::map<std::string, TimePoint> trusted{};

    [[nodiscard]] bool is_unused() const { return bundles && bundles->empty(); }
  };

  /// Since when it has been in every bundle. The end of time if it is not.
  [[nodiscard]] TimePoint trusted_since(const Authority& authority) const;
  [[nodiscard]] bool is_trusted_for(const Authority& authority, Duration time, TimePoint now) const;
  /// It is valid, and will be for long enough to move on from it.
  [[nodiscard]] bool is_usable(const Authority& authority, Time now) const;
  [[nodiscard]] bool is_needed(const std::string& certificate) const;
  [[nodiscard]] const Authority* best_authority(Now now) const;
  void note_strangers(TimePoint now);

  Duration lifetime_;
  /// For every API server to have learnt of a CA, even one that is slow or restarts.
  Duration settling_;
  /// For every replica to have left a CA, and for a rollout from another kind of certificate.
  Duration retirement_;

  /// As last read.
  std::vector<Authority> authorities_;
  bool secret_is_fresh_ = false;
  std::optional<TimePoint> secret_missing_since_;
  std::vector<Holder> holders_;
  /// Since when each CA has been in some bundle, but not in the Secret.
  std::map<std::string, TimePoint> strangers_;
  std::optional<Serving> serving_;
};

}  // namespace kubeloop::detail
