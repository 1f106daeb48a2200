// An operator for observe_test.cpp. It copies each ConfigMap's "word" into a Secret, and misbehaves
// as the ConfigMap's other keys tell it to.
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
      const Secret copy{.metadata = {.name = source.metadata.name}, .data = {*word}};
      if ((co_await context.apply_owned(copy)).outcome != ApplyOutcome::unchanged) copies_.add();
    }
    co_return Result::done();
  }

  bool reads_missing_kind_;
  Counter copies_;
};

}  // namespace

int main(int argc, char** argv) {
  bool reads_missing_kind = false;
  const auto add_flags = [&](Flags& flags) {
    flags.add("--read-missing-kind", reads_missing_kind, "Cache a kind that is not installed");
  };
  const auto configure = [&](Manager& manager) {
    manager.add<Copier>(reads_missing_kind);
    manager.add_readiness_check("own", [] {});
  };
  return run_operator(argc, argv, configure,
                      {.flags = add_flags, .manager = {.shutdown_grace = 0s}});
}
