// An operator for observe_test.cpp and traces_test.cpp. It copies each ConfigMap's "word" into a
// Secret, and misbehaves as the ConfigMap's other keys tell it to.
#include <filesystem>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/operator.hpp>
#include <thread>

namespace {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

class Copier : public Reconciler<ConfigMap> {
 public:
  explicit Copier(bool reads_missing_kind) : reads_missing_kind_(reads_missing_kind) {}

 private:
  void setup(Setup& setup) override {
    setup.name("copier");
    setup.concurrency(2);
    setup.owns<Secret>();
    copies_ = setup.metrics().counter("copier_copies_total", "Secrets that were written.");
    if (reads_missing_kind_) {
      setup.reads<DynamicObject>({.resource = {.group = "observe.example.com",
                                               .version = "v1",
                                               .kind = "Late",
                                               .plural = "lates"}});
    }
  }

  Task<Result> reconcile(const ConfigMap& source, Context& context) override {
    if (source.data.contains("fail")) throw TerminalError("told to fail");
    if (const auto file = source.data.find("block-until"); file != source.data.end()) {
      co_await sleep_for(1ms);
      while (!std::filesystem::exists(file->second)) std::this_thread::sleep_for(10ms);
    }
    if (source.data.contains("wait")) {
      context.log().info("waiting");
      co_await sleep_for(forever);
    }
    if (const auto word = source.data.find("word"); word != source.data.end()) {
      co_await traced("copy", copy_word(word->second, context));
    }
    co_return Result::done();
  }

  Task<> copy_word(std::string word, Context& context) {
    const Span span = co_await this_span();
    span.set("letters", word.size());
    span.set("share", 0.5);
    span.set("empty", word.empty());
    const Secret copy{.metadata = {.name = context.key().name}, .data = {{"word", word}}};
    if ((co_await context.apply_owned(copy)).outcome != ApplyOutcome::unchanged) copies_.add();
  }

  bool reads_missing_kind_;
  Counter copies_;
};

Task<> refuse() {
  throw Error("refused");
  co_return;
}

Task<Verdict> allow_secret(const Secret& /*secret*/, Admission& admission) {
  try {
    co_await traced("refuse", refuse());
  } catch (const Error&) {
    admission.log().debug("a span has failed");
  }
  co_return Verdict::allow();
}

}  // namespace

int main(int argc, char** argv) {
  bool reads_missing_kind = false;
  bool validates = false;
  const auto add_flags = [&](Flags& flags) {
    flags.add("--read-missing-kind", reads_missing_kind, "Cache a kind that is not installed");
    flags.add("--validate", validates, "Serve a webhook that allows every Secret");
  };
  const auto configure = [&](Manager& manager) {
    manager.add<Copier>(reads_missing_kind);
    if (validates) manager.add_validator<Secret>({.on_write = allow_secret});
    manager.add_readiness_check("own", [] {});
  };
  return run_operator(argc, argv, configure,
                      {.flags = add_flags, .manager = {.shutdown_grace = 0s}});
}
