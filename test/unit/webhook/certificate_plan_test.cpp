#include "webhook/certificate_plan.hpp"

#include <chrono>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace kubeloop::certificate_plan_test {
namespace {

using namespace std::chrono_literals;
using detail::Authority;
using detail::CaBundle;
using detail::CertificatePlan;
using std::chrono::days;

Time day(int number) { return Time::parse("2030-01-01T00:00:00Z") + days(number); }

/// Each CA's certificate is one letter. On day 0, `o` is past half its life and `n` is its
/// successor, `x` has expired, `d` is about to, and `f` is not valid yet.
Authority authority(char name) {
  const auto lasting = [name](Time from, Time until) {
    return Authority{.identity = {.certificate_pem = {name}, .key_pem = "key"},
                     .validity = {.from = from, .until = until}};
  };
  switch (name) {
    case 'o':
      return lasting(day(-200), day(160));
    case 'x':
      return lasting(day(-360), day(0));
    case 'd':
      return lasting(day(-360), day(0) + 5min);
    case 'f':
      return lasting(day(400), day(760));
    default:
      return lasting(day(-1), day(360));
  }
}

CaBundle bundle(const std::string& names) {
  CaBundle made;
  for (const char name : names) made.emplace_back(1, name);
  return made;
}

struct Replica {
  CertificatePlan plan{days(360), {"first", "second"}};
  CertificatePlan::Now now{.steady = TimePoint(1000h), .calendar = day(0)};

  void sees_secret(const std::string& names) {
    std::vector<Authority> all;
    for (const char name : names) all.push_back(authority(name));
    plan.saw_secret(all, now.steady);
  }
  void sees_bundles(const std::string& first, const std::string& second) {
    plan.saw_holder(0, {bundle(first)}, now.steady);
    plan.saw_holder(1, {bundle(second)}, now.steady);
  }
  void serves_with(const std::string& name) {
    if (name.empty()) return;
    const Authority signer = authority(name[0]);
    plan.began_serving({.authority = signer, .validity = signer.validity});
  }
  void waits(Duration time) { now = {now.steady + time, now.calendar + time}; }
  [[nodiscard]] std::string next_signer() const {
    const auto next = plan.next_certificate(now);
    return next ? next->authority.identity.certificate_pem : "";
  }
};

TEST_CASE("a CA gets a successor halfway through its life", "[certificates]") {
  struct Row {
    std::string secret;
    /// What stays beside the new CA, or "-" if there is to be none.
    std::string kept;
  };
  const std::vector<Row> rows{{"", ""},    {"n", "-"},  {"on", "-"}, {"o", "o"},       {"x", ""},
                              {"xo", "o"}, {"xn", "-"}, {"f", "f"},  {"ffffo", "ffo"}, {"d", "d"}};
  for (const Row& row : rows) {
    CAPTURE(row.secret);
    Replica replica;
    CHECK_FALSE(replica.plan.succession(day(0)));
    replica.sees_secret(row.secret);
    std::string kept = "-";
    if (const auto next = replica.plan.succession(day(0))) {
      kept.clear();
      for (const Authority& old : next->kept) kept += old.identity.certificate_pem;
      CHECK(next->validity == detail::Validity{day(-1), day(360)});
    }
    CHECK(kept == row.kept);
    replica.plan.begin_round();
    CHECK_FALSE(replica.plan.succession(day(0)));
  }
}

TEST_CASE("a replica serves with a CA that every bundle has had for long enough",
          "[certificates]") {
  struct Row {
    const char* claim;
    std::string serving, secret, first, second;
    Duration waited;
    /// Empty if it keeps what it has.
    std::string next;
  };
  const std::vector<Row> rows{
      {"there is no CA", "", "", "", "", 0s, ""},
      {"the first CA is not trusted yet", "", "n", "", "", 0s, "n"},
      {"a new replica takes the older", "", "on", "on", "on", 0s, "o"},
      {"unless that is not trusted", "", "on", "on", "n", 0s, "n"},
      {"or is about to expire", "", "dn", "dn", "dn", 0s, "n"},
      {"none is valid now", "", "xf", "xf", "xf", 1h, ""},
      {"the successor is too new", "o", "on", "on", "on", 599s, ""},
      {"the successor has settled", "o", "on", "on", "on", 600s, "n"},
      {"one bundle lacks the successor", "o", "on", "on", "o", 24h, ""},
      {"it never goes back", "n", "on", "on", "on", 1s, ""},
      {"the Secret was replaced just now", "o", "n", "on", "on", 1s, ""},
      {"the Secret was replaced a while ago", "o", "n", "on", "on", 600s, "n"},
      {"the Secret is empty", "o", "", "o", "o", 24h, ""},
      {"only the other is trusted", "o", "n", "n", "on", 0s, "n"},
      {"neither is trusted", "o", "n", "", "", 0s, ""},
      {"its own is all that works, if not for long", "d", "dn", "d", "d", 0s, ""},
      {"its own has expired", "x", "xn", "x", "x", 0s, "n"}};
  for (const Row& row : rows) {
    CAPTURE(row.claim);
    Replica replica;
    replica.serves_with(row.serving);
    replica.sees_secret(row.secret);
    replica.sees_bundles(row.first, row.second);
    replica.waits(row.waited);
    CHECK(replica.next_signer() == row.next);
  }
}

TEST_CASE("a reset bundle starts the wait for a successor again", "[certificates]") {
  Replica replica;
  replica.serves_with("o");
  replica.sees_secret("on");
  replica.sees_bundles("on", "on");
  replica.waits(9min);
  replica.sees_bundles("on", "");
  replica.sees_bundles("on", "on");
  replica.waits(9min);
  replica.sees_bundles("on", "on");
  CHECK(replica.next_signer().empty());
  replica.waits(1min);
  CHECK(replica.next_signer() == "n");
}

TEST_CASE("a certificate is renewed halfway, with no server, and never outlasts its CA",
          "[certificates]") {
  Replica replica;
  replica.sees_secret("o");
  replica.sees_bundles("o", "o");
  std::vector<std::string> issued;
  for (int today = 0; today < 170; ++today, replica.waits(days(1))) {
    replica.plan.begin_round();
    const auto next = replica.plan.next_certificate(replica.now);
    if (!next) continue;
    CHECK(next->validity.from == day(today - 1));
    issued.push_back(std::to_string(today) + " to " +
                     std::to_string((next->validity.until - day(0)) / days(1)));
    replica.plan.began_serving(*next);
  }
  CHECK(issued == std::vector<std::string>{"0 to 120", "60 to 160"});
  CHECK(replica.plan.trouble(replica.now) == "the certificate has expired");
}

TEST_CASE("a bundle gains what is needed at once, and loses the rest after an hour",
          "[certificates]") {
  struct Row {
    const char* claim;
    std::string serving, secret, first, second;
    Duration waited;
    std::string wanted;
  };
  const std::string crowd(40, 's');
  const std::vector<Row> rows{
      {"it is new", "", "n", "", "", 0s, "n"},
      {"it was reset", "o", "on", "", "on", 0s, "on"},
      {"it was reset, and the Secret replaced", "o", "n", "", "o", 0s, "on"},
      {"the order is left alone", "o", "on", "no", "no", 24h, "no"},
      {"cert-manager's is still in use", "", "n", "s", "s", 0s, "sn"},
      {"a stranger within its hour", "n", "n", "sn", "sn", 3599s, "sn"},
      {"a stranger after it", "n", "n", "sn", "sn", 3600s, "n"},
      {"nothing has taken over everywhere", "n", "n", "sn", "s", 24h, "sn"},
      {"this replica still serves with it", "o", "n", "on", "on", 24h, "on"},
      {"the Secret is empty", "", "", "s", "s", 24h, "s"},
      {"it is full", "o", "n", crowd + 'o', "o", 0s, crowd.substr(0, 30) + "on"}};
  for (const Row& row : rows) {
    CAPTURE(row.claim);
    Replica replica;
    replica.serves_with(row.serving);
    replica.sees_secret(row.secret);
    replica.sees_bundles(row.first, row.second);
    replica.waits(row.waited);
    CHECK(replica.plan.wanted_bundle(bundle(row.first), replica.now) == bundle(row.wanted));
  }
}

TEST_CASE("a CA's hour begins when it leaves the Secret, and needs a fresh look to end",
          "[certificates]") {
  Replica replica;
  replica.serves_with("n");
  replica.sees_secret("on");
  replica.sees_bundles("on", "on");
  replica.waits(24h);
  replica.sees_secret("n");
  CHECK(replica.plan.wanted_bundle(bundle("on"), replica.now) == bundle("on"));
  replica.waits(1h);
  replica.plan.begin_round();
  CHECK(replica.plan.wanted_bundle(bundle("on"), replica.now) == bundle("on"));
  replica.sees_secret("n");
  CHECK(replica.plan.wanted_bundle(bundle("on"), replica.now) == bundle("n"));
}

TEST_CASE("a replica is ready a second after every webhook of its own trusts it",
          "[certificates]") {
  Replica replica;
  CertificatePlan& plan = replica.plan;
  CHECK(plan.trouble(replica.now) == "there is no certificate yet");
  replica.serves_with("n");
  CHECK(plan.trouble(replica.now) == "first has not been read");
  plan.saw_holder(0, {}, replica.now.steady);
  plan.saw_holder(1, {bundle("n"), bundle("o")}, replica.now.steady);
  CHECK(plan.trouble(replica.now) == "second does not trust the certificate");
  plan.saw_holder(1, {bundle("n"), bundle("on")}, replica.now.steady);
  CHECK(plan.trouble(replica.now) == "the API server may not yet trust the certificate");
  CHECK(plan.next_look(replica.now.steady) == replica.now.steady + 1s);
  replica.waits(1s);
  CHECK(plan.trouble(replica.now).empty());
  CHECK(plan.next_look(replica.now.steady) == replica.now.steady + 5min);
}

TEST_CASE("a Secret is put back once it has been missing for five seconds", "[certificates]") {
  Replica replica;
  const TimePoint start = replica.now.steady;
  CHECK_FALSE(replica.plan.should_restore_secret(start));
  replica.plan.saw_no_secret(start);
  replica.plan.saw_no_secret(start + 4s);
  CHECK_FALSE(replica.plan.should_restore_secret(start + 4s));
  CHECK(replica.plan.should_restore_secret(start + 5s));
  replica.sees_secret("");
  CHECK_FALSE(replica.plan.should_restore_secret(start + 6s));
}

TEST_CASE("a CA's lifetime has limits", "[certificates]") {
  for (const Duration wrong : {Duration(-1h), Duration(29s), forever}) {
    CHECK_THROWS_WITH(CertificatePlan(wrong, {}), mentions("--webhook-ca-lifetime must be"));
  }
}

}  // namespace
}  // namespace kubeloop::certificate_plan_test
