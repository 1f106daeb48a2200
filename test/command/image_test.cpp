// These programs and systems are made up. That real programs run in their images, and that other
// tools read the archive, is checked by test/package.
#include <kubeloop/object/json.hpp>
#include <set>

#include "command/made_elf.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace kubeloop::image_test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using test::ElfPlan;
using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

const std::string loader = "/lib64/ld.so";
const std::string system_libraries = "root/usr/lib/x86_64-linux-gnu/";

/// A small Debian in `root/`, and a program beside it.
struct Machine {
  Machine() {
    library(system_libraries + "ld.so", "loader");
    library(system_libraries + "libc.so.6", "libc", {.defined_version = "GLIBC_2.36"});
    link("root/lib", "usr/lib");
    link("root/lib64/ld.so", "/lib/x86_64-linux-gnu/ld.so");
    folder.write("root/usr/share/ca-certificates/mozilla/B.crt", "public B\n");
    folder.write("root/usr/share/ca-certificates/mozilla/A.crt", "public A");
    program({.libraries = {"libc.so.6"}});
  }

  void library(const std::string& path, const std::string& mark, ElfPlan plan = {}) {
    plan.data = "<" + mark + ">";
    folder.write(path, test::made_elf(plan));
  }

  void program(ElfPlan plan) {
    if (plan.interpreter.empty()) plan.interpreter = loader;
    folder.write("build/app", test::made_elf(plan));
  }

  void link(const std::string& path, const std::string& target) const {
    fs::create_directories((folder / path).parent_path());
    fs::create_symlink(target, folder / path);
  }

  [[nodiscard]] std::string absolute(const std::string& path) const {
    return fs::canonical(folder.path()) / path;
  }

  [[nodiscard]] test::ProcessResult start(Words arguments, Variables variables = {}) const {
    arguments.insert(arguments.begin(),
                     {test::program_path("kubeloop"), "image", "--sysroot=root"});
    return test::run_process(std::move(arguments),
                             {.environment = std::move(variables), .directory = folder.path()});
  }

  /// Makes an archive, and unpacks it in `out/`. Gives the warnings.
  std::string unpack(Words arguments = {"--files-only"}, Variables variables = {}) const {
    arguments.insert(arguments.end(), {"build/app", "--out=out.tar"});
    const auto result = start(std::move(arguments), std::move(variables));
    INFO(result.err);
    REQUIRE(result.exit_code == 0);
    fs::remove_all(folder / "out");
    fs::create_directory(folder / "out");
    REQUIRE(tar({"-xpf", "out.tar", "-C", "out"}) == "");
    return result.err;
  }

  [[nodiscard]] std::string tar(Words arguments) const {
    arguments.insert(arguments.begin(), "tar");
    const auto result = test::run_process(
        std::move(arguments), {.environment = {{"TZ", "UTC"}}, .directory = folder.path()});
    REQUIRE(result.exit_code == 0);
    return result.out;
  }

  /// The message of a run that must fail, and leave no file behind.
  [[nodiscard]] std::string refusal(Words arguments, int exit_code = 1) const {
    const auto before = names_in(".");
    arguments.emplace_back("--out=refused.tar");
    const auto result = start(std::move(arguments));
    CHECK(result.exit_code == exit_code);
    CHECK(names_in(".") == before);
    return result.err;
  }
  [[nodiscard]] std::string refusal() const { return refusal({"build/app", "--tag=a"}); }

  [[nodiscard]] std::string read(const std::string& path) const {
    return test::read_file(folder / path);
  }

  [[nodiscard]] std::set<std::string> names_in(const std::string& path) const {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder / path)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  /// Which file the image has as that library.
  [[nodiscard]] std::string mark_of(const std::string& name) const {
    const std::string bytes = read("out/usr/lib/" + name);
    const std::size_t start = bytes.find("\0<"s, sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Phdr)) + 2;
    return bytes.substr(start, bytes.find('>', start) - start);
  }

  [[nodiscard]] Json for_docker() const { return parse_json(read("out/manifest.json")).at(0); }
  [[nodiscard]] Json configuration() const {
    return parse_json(read("out/" + std::string(for_docker().at("Config").as_string())));
  }

  test::TemporaryDirectory folder;
};

}  // namespace

TEST_CASE("an image has the program, all that it loads, and little else", "[image]") {
  Machine machine;
  machine.program({.libraries = {"liba.so.1", "libc.so.6"}});
  machine.library(system_libraries + "liba.so.1.2", "a", {.libraries = {"libb.so.2"}});
  machine.link(system_libraries + "liba.so.1", machine.absolute(system_libraries + "liba.so.1.2"));
  machine.library("root/usr/lib/libb.so.2", "b", {.libraries = {"liba.so.1", "ld.so"}});
  machine.library(system_libraries + "libnss_dns.so.2", "dns", {.libraries = {"libresolv.so.2"}});
  machine.library(system_libraries + "libresolv.so.2", "resolver");
  machine.library(system_libraries + "libunused.so.1", "unused");
  machine.unpack();

  CHECK(machine.names_in("out/usr/lib") == std::set<std::string>{"ld.so", "liba.so.1", "libb.so.2",
                                                                 "libc.so.6", "libnss_dns.so.2",
                                                                 "libresolv.so.2", "ssl"});
  CHECK(machine.read("out/usr/local/bin/app") == machine.read("build/app"));
  CHECK(machine.read("out" + loader) == machine.read(system_libraries + "ld.so"));
  CHECK(machine.mark_of("liba.so.1") == "a");
  CHECK_THAT(machine.read("out/etc/passwd"), mentions("\nnonroot:x:65532:65532:"));
  CHECK_THAT(machine.read("out/etc/nsswitch.conf"), mentions("hosts: files dns\n"));
  CHECK(fs::status(machine.folder / "out/tmp").permissions() == fs::perms{01777});
  CHECK(fs::status(machine.folder / "out/usr/local/bin/app").permissions() == fs::perms{0755});
}

TEST_CASE("a library is looked for where the loader would, in its order", "[image]") {
  Machine machine;
  for (const std::string place : {"rpath", "variable", "runpath"}) {
    machine.library(place + "/liba.so", place, {.libraries = {"libb.so"}});
    machine.library(place + "/libb.so", place);
  }
  machine.folder.write("root/etc/ld.so.conf",
                       "# /none\r\ninclude ld.so.conf.d/*.conf ld.so.conf\n");
  machine.folder.write("root/etc/ld.so.conf.d/a.conf", "/other\n  /configured # here\n");
  machine.library("root/other/liba.so", "foreign", {.machine = EM_AARCH64});
  machine.folder.write("root/other/libb.so", "INPUT(libb.so.1)");
  machine.library("root/configured/liba.so", "configured", {.libraries = {"libb.so"}});
  machine.library("root/configured/libb.so", "configured");
  machine.library("root/usr/lib/liba.so", "default");
  const auto found = [&machine](ElfPlan plan, const Variables& variables = {}) {
    plan.libraries = {"liba.so"};
    machine.program(plan);
    machine.unpack({"--files-only"}, variables);
    return machine.mark_of("liba.so") + " " + machine.mark_of("libb.so");
  };
  const Variables variable{{"LD_LIBRARY_PATH", machine.absolute("variable")}};
  const std::string rpath = "/none::" + machine.absolute("rpath");

  CHECK(found({}) == "configured configured");
  CHECK(found({.rpath = rpath}, variable) == "rpath rpath");
  CHECK(found({.runpath = "$ORIGIN/../runpath"}, variable) == "variable variable");
  // A RUNPATH hides the RPATH, and serves only the file that has it.
  CHECK(found({.rpath = rpath, .runpath = "${ORIGIN}/../runpath"}) == "runpath configured");
}

TEST_CASE("nothing in an image names the folders in which it was built", "[image]") {
  Machine machine;
  machine.library("private/lib/liba.so", "a", {.rpath = "/home/private/lib"});
  machine.program({.libraries = {"liba.so"},
                   .runpath = machine.absolute("private/lib") + ":/home/private/lib",
                   .debug = "/home/private/main.cpp",
                   .comment = "the compiler"});
  CHECK_THAT(machine.unpack(), mentions("private/lib/liba.so\", so scanners may miss"));
  CHECK_THAT(machine.read("out.tar"), !mentions("private"));
  CHECK_THAT(machine.read("out.tar"), !mentions(machine.folder.path().filename()));
  CHECK_THAT(machine.read("out/usr/local/bin/app"), mentions("the compiler"));
}

TEST_CASE("an image trusts the public authorities, and not the machine's own", "[image]") {
  Machine machine;
  const std::string bundle = "/etc/ssl/certs/ca-certificates.crt";
  machine.folder.write("root" + bundle, "public A\npublic B\nthe proxy\n");
  machine.unpack();
  CHECK(machine.read("out" + bundle) == "public A\npublic B\n");
  CHECK(machine.read("out/usr/lib/ssl/cert.pem") == "public A\npublic B\n");

  fs::remove_all(machine.folder / "root/usr/share/ca-certificates");
  CHECK_THAT(machine.refusal(), mentions("Install the package ca-certificates"));
  machine.unpack({"--files-only", "--add", "root" + bundle + "=" + bundle});
  CHECK(machine.read("out" + bundle) == machine.read("root" + bundle));
}

TEST_CASE("an image has the records and licences of its Debian packages alone", "[image]") {
  Machine machine;
  const std::string record =
      "Package: libc6\nStatus: install ok installed\nArchitecture: amd64\nSource: glibc\n"
      "Version: 2.36-9\nDescription: C library\n\n";
  machine.folder.write("root/var/lib/dpkg/status",
                       "Package: libc6\nArchitecture: i386\nVersion: 2.35\n\n"
                       "Package: vim\nArchitecture: amd64\n\n"
                       "Package: libc6\nStatus: hold ok installed\nArchitecture: amd64\n"
                       "Source: glibc\nVersion: 2.36-9\nDepends: libgcc-s1\nConffiles:\n /etc/a 1\n"
                       "Description: C library\n Version: none");
  machine.folder.write("root/var/lib/dpkg/info/libc6:amd64.list",
                       "/.\n/lib/x86_64-linux-gnu/libc.so.6\n/lib/x86_64-linux-gnu/ld.so\n");
  machine.folder.write("root/var/lib/dpkg/info/libc6:i386.list", "/lib/i386-linux-gnu/libc.so.6\n");
  machine.folder.write("root/var/lib/dpkg/info/vim.list", "/usr/bin/vim\n");
  machine.folder.write("root/usr/share/doc/glibc/copyright",
                       "See /usr/share/common-licenses/LGPL.");
  machine.link("root/usr/share/doc/libc6", "glibc");
  machine.folder.write("root/usr/share/common-licenses/LGPL", "lesser");
  machine.folder.write("root/usr/share/common-licenses/BSD", "other");
  machine.folder.write("root/usr/lib/os-release", "ID=debian\n");
  machine.link("root/etc/os-release", "/usr/lib/os-release");

  CHECK(machine.unpack() == "");
  CHECK(machine.read("out/var/lib/dpkg/status") == record);
  CHECK(machine.read("out/etc/os-release") == "ID=debian\n");
  CHECK(machine.read("out/usr/share/doc/libc6/copyright").starts_with("See "));
  CHECK(machine.names_in("out/usr/share/common-licenses") == std::set<std::string>{"LGPL"});
}

TEST_CASE("libraries of a conda environment keep their records, and lose its path", "[image]") {
  Machine machine;
  const std::string prefix = machine.absolute("private");
  machine.library("private/lib/libssl.so.3", "ssl>\0"s + prefix + "/ssl:" + prefix + "=a\0next"s);
  machine.folder.write("private/ssl/cacert.pem", "public C\n");
  machine.folder.write("private/share/licenses/NOTICE", "notice");
  machine.folder.write("private/bin/openssl", "other");
  machine.folder.write("cache/info/licenses/LICENSE.txt", "Apache");
  const JsonObject record{
      {"name", "openssl"},
      {"version", "3.5.0"},
      {"url", "https://example.com/t/private/openssl.conda"},
      {"extracted_package_dir", machine.absolute("cache")},
      {"files", JsonArray{"bin/openssl", "lib/libssl.so.3", "share/licenses/NOTICE"}}};
  machine.folder.write("private/conda-meta/openssl-3.5.0-0.json", write_json(record));
  machine.folder.write("private/conda-meta/zlib-1-0.json", R"({"files": ["lib/libz.so.1"]})");
  fs::remove_all(machine.folder / "root/usr/share/ca-certificates");
  machine.program({.libraries = {"libssl.so.3"}, .rpath = prefix + "/lib"});

  CHECK_THAT(machine.unpack(), !mentions("libssl"));
  CHECK_THAT(machine.read("out.tar"), !mentions("private"));
  const std::string library = machine.read("out/usr/lib/libssl.so.3");
  CHECK_THAT(library, mentions("\0/usr/ssl:/usr=a\0"s));
  CHECK(library.find("next") == machine.read("private/lib/libssl.so.3").find("next"));
  CHECK(machine.read("out/usr/ssl/cert.pem") == "public C\n");
  CHECK(machine.names_in("out/usr/conda-meta") == std::set<std::string>{"openssl-3.5.0-0.json"});
  CHECK(parse_json(machine.read("out/usr/conda-meta/openssl-3.5.0-0.json")) ==
        parse_json(R"({"name": "openssl", "version": "3.5.0"})"));
  CHECK(machine.names_in("out/usr/share/licenses/openssl-3.5.0-0") ==
        std::set<std::string>{"LICENSE.txt", "NOTICE"});
}

TEST_CASE("a program of another architecture gets that one's libraries", "[image]") {
  Machine machine;
  machine.program(
      {.machine = EM_AARCH64, .interpreter = "/opt/arm/ld-arm.so", .libraries = {"libc.so.6"}});
  CHECK_THAT(machine.refusal(), mentions(R"(the loader "/opt/arm/ld-arm.so" for arm64)"));

  machine.folder.write("root/etc/ld.so.conf", "/usr/lib/x86_64-linux-gnu\n");
  machine.library("root/opt/arm/ld-arm.so", "arm loader", {.machine = EM_AARCH64});
  machine.library("root/usr/lib/arm/libc.so.6", "arm libc", {.machine = EM_AARCH64});
  machine.unpack();
  CHECK(machine.mark_of("libc.so.6") == "arm libc");
  CHECK(machine.read("out/opt/arm/ld-arm.so") == machine.read("root/opt/arm/ld-arm.so"));
  machine.unpack({"--tag=a"});
  CHECK(machine.configuration().at("architecture") == "arm64");
}

TEST_CASE("a static program brings no library", "[image]") {
  Machine machine;
  machine.folder.write("build/app", test::made_elf({.type = ET_EXEC}));
  CHECK(machine.unpack() == "");
  CHECK(machine.names_in("out/usr/lib") == std::set<std::string>{"ssl"});
}

TEST_CASE("an added file brings its libraries, and replaces no code", "[image]") {
  Machine machine;
  machine.folder.write("a=b.txt", "notes");
  machine.library("plugin.so", "plugin", {.libraries = {"liba.so", "libc.so.6"}});
  machine.library("root/usr/lib/liba.so", "a");
  const std::string long_path = "/data/" + std::string(200, 'a') + "/café notes";
  machine.unpack({"--files-only", "--add=a=b.txt=" + long_path, "--add=plugin.so=/lib/plugin.so",
                  "--add=a=b.txt=/../etc/passwd"});
  CHECK(machine.read("out" + long_path) == "notes");
  CHECK(machine.read("out/etc/passwd") == "notes");
  CHECK(machine.mark_of("plugin.so") == "plugin");
  CHECK(machine.mark_of("liba.so") == "a");

  machine.library("arm.so", "arm", {.machine = EM_AARCH64});
  machine.library("own/libc.so.6", "own");
  machine.library("tool", "tool",
                  {.interpreter = loader, .libraries = {"libc.so.6"}, .runpath = "$ORIGIN/own"});
  const auto adding = [&machine](const std::string& added, int exit_code = 1) {
    return machine.refusal({"build/app", "--tag=a", "--add", added}, exit_code);
  };
  CHECK_THAT(adding("a=b.txt=/lib64/libc.so.6"), mentions(R"(has "/usr/lib/libc.so.6")"));
  CHECK_THAT(adding("a=b.txt=/usr/local/bin/app/a"), mentions("app\" is a file"));
  CHECK_THAT(adding("a=b.txt=/tmp"), mentions(R"(already has "/tmp")"));
  CHECK_THAT(adding("arm.so=/a"), mentions("is for arm64, and the program for amd64"));
  CHECK_THAT(adding("tool=/a"), mentions(R"(an image has one "libc.so.6")"));
  CHECK_THAT(adding("root=/a"), mentions("it is not a regular file"));
  CHECK_THAT(adding("tool=/data/", 2), mentions("must be FILE=/PATH"));
  CHECK_THAT(adding("tool", 2), mentions("must be FILE=/PATH"));
  CHECK_THAT(adding("tool=/.wh.a", 2), mentions("deletes a file"));
}

TEST_CASE("image refuses a program that could not start, with the cause", "[image]") {
  Machine machine;
  const std::string whole = machine.read("build/app");
  machine.link("root/usr/lib/libloop.so", "libloop.so");
  machine.library("libout.so", "outside");
  machine.link("root/usr/lib/libout.so", "../../../libout.so");
  const auto needing = [](const std::string& library, const std::string& version = "") {
    return test::made_elf(
        {.interpreter = loader, .libraries = {library}, .needed_version = version});
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"#!/bin/sh\n", "is a script"},
      {"MZ", "is no ELF file"},
      {whole.substr(0, whole.size() - 1), "is a damaged ELF file: it is cut short"},
      {test::made_elf({.machine = EM_ARM}), "is not for 64-bit Linux"},
      {test::made_elf({.type = ET_REL}), "is an object file"},
      {test::made_elf({}), "is a shared library"},
      {needing("libgone.so.1"), R"(needs the library "libgone.so.1" for amd64, which was not)"},
      {needing("libloop.so"), "which was not found"},
      {needing("libout.so"), "which was not found"},
      {needing("/usr/lib/liba.so"), "by its path"},
      {needing("libc.so.6", "GLIBC_2.38"), R"(needs the version "GLIBC_2.38")"},
  };
  for (const auto& [bytes, cause] : cases) {
    machine.folder.write("build/app", bytes);
    CHECK_THAT(machine.refusal(), mentions("build/app\"") && mentions(cause));
  }
  CHECK_THAT(machine.refusal({"none", "--tag=a"}), mentions("No such file"));
  CHECK_THAT(machine.refusal({"build", "--tag=a"}), mentions("not a regular file"));
  machine.folder.write("build/app", needing("libc.so.6", "GLIBC_2.36"));
  machine.unpack();
}

TEST_CASE("an image has its name in full, and says how it is run", "[image]") {
  const Machine machine;
  const std::vector<std::pair<std::string, std::string>> names{
      {"app", "docker.io/library/app:latest"},
      {"team/app:1.0", "docker.io/team/app:1.0"},
      {"docker.io/app:1", "docker.io/library/app:1"},
      {"localhost/app", "localhost/app:latest"},
      {"registry:5000/app", "registry:5000/app:latest"}};
  for (const auto& [given, full] : names) {
    machine.unpack({"--tag", given, "--label", "a=b=\"c\""}, {{"SOURCE_DATE_EPOCH", "86400"}});
    CHECK(machine.for_docker().at("RepoTags").at(0) == full.c_str());
    const Json listed = parse_json(machine.read("out/index.json")).at("manifests").at(0);
    CHECK(listed.at("annotations").at("io.containerd.image.name") == full.c_str());
  }
  const Json configuration = machine.configuration();
  CHECK(configuration.at("created") == "1970-01-02T00:00:00Z");
  CHECK(configuration.at("config").at("User") == "65532:65532");
  CHECK(write_json(configuration.at("config").at("Entrypoint")) == R"(["/usr/local/bin/app"])");
  CHECK(configuration.at("config").at("Labels").at("a") == "b=\"c\"");

  CHECK_THAT(machine.refusal({"build/app"}, 2), mentions("--tag is required"));
  CHECK_THAT(machine.refusal({"build/app", "--tag=App"}, 2), mentions("lower-case"));
  CHECK_THAT(machine.refusal({"build/app", "--tag=a@sha256:" + std::string(64, '0')}, 2),
             mentions("cannot be chosen"));
  CHECK_THAT(machine.refusal({"build/app", "--tag=a", "--label=a"}, 2), mentions("KEY=VALUE"));
  CHECK_THAT(machine.start({"build/app", "--tag=a", "--out=a"}, {{"SOURCE_DATE_EPOCH", "now"}}).err,
             mentions("must be the seconds since 1970"));
}

TEST_CASE("the same files give the same archive, and a new program a new last layer", "[image]") {
  const Machine first;
  Machine second;
  fs::last_write_time(second.folder / "build/app",
                      fs::file_time_type::clock::now() - std::chrono::hours(9));
  fs::permissions(second.folder / "build/app", fs::perms::owner_all);
  first.unpack({"--tag=a"});
  CHECK(second.start({"build/app", "--tag=a", "--out=-"}, {{"TZ", "Asia/Tokyo"}}).out ==
        first.read("out.tar"));
  const Json layers = first.for_docker().at("Layers");
  const std::string last = "out/" + std::string(layers.at(1).as_string());
  // gzip's own time stamp.
  CHECK(first.read(last).substr(4, 4) == std::string(4, '\0'));
  CHECK_THAT(first.tar({"-tvzf", last}),
             mentions("-rwxr-xr-x 0/0") && mentions(" 1970-01-01 00:00 usr/local/bin/app\n"));

  second.program({.libraries = {"libc.so.6"}, .data = "new"});
  second.unpack({"--tag=a"});
  CHECK(second.for_docker().at("Layers").at(0) == layers.at(0));
  CHECK(second.for_docker().at("Layers").at(1) != layers.at(1));
}

TEST_CASE("image writes over none of its inputs, and keeps an archive when it fails", "[image]") {
  Machine machine;
  const std::string program = machine.read("build/app");
  machine.link("alias", "build/app");
  for (const std::string& out : Words{"build/app", "alias", system_libraries + "libc.so.6"}) {
    CHECK_THAT(machine.start({"build/app", "--tag=a", "--out", out}).err,
               mentions("goes into the image"));
  }
  CHECK(machine.read("build/app") == program);
  CHECK_THAT(machine.start({"build/app", "--tag=a", "--out=build"}).err,
             mentions("not a regular file"));
  CHECK_THAT(machine.start({"build/app", "--tag=a", "--out=none/a.tar"}).err,
             mentions(R"(cannot write "none/a.tar")"));

  machine.folder.write("old.tar", "old");
  machine.program({.libraries = {"libgone.so"}});
  CHECK(machine.start({"build/app", "--tag=a", "--out=old.tar"}).exit_code == 1);
  CHECK(machine.read("old.tar") == "old");
}

}  // namespace kubeloop::image_test
