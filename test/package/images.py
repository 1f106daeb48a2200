"""Checks of `kubeloop image` on real programs, with other projects' tools as judges."""
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

from claims import ROOT, expect, output_of, tool
from container import Container

SKOPEO_POLICY = '{"default": [{"type": "insecureAcceptAnything"}]}'


def image_of(command: Path, program: Path, archive: Path) -> Path:
    output_of(command, "image", program, "--tag", "registry.example.com/app:1.0", "--out", archive)
    return archive


def files_of(tar: Path) -> dict[str, tuple[int, bytes | str]]:
    """Each entry's mode, and its content or the target of its link."""
    with tarfile.open(tar) as files:
        return {file.name: (file.mode, files.extractfile(file).read() if file.isfile() else file.linkname)
                for file in files}


def expect_tools_read(command: Path, built: Path, folder: Path) -> None:
    # It is not optimised, and so has several times the symbols of a program that is shipped.
    sample = folder / built.name
    output_of("strip", "-o", sample, built)
    archive = image_of(command, sample, folder / "sample.tar")
    expect(f"it is under 12 MB: {archive.stat().st_size}", archive.stat().st_size < 12e6)
    (folder / "elsewhere").mkdir()
    again = image_of(command, Path(shutil.copy(sample, folder / "elsewhere")), folder / "again.tar")
    expect("a copy of the program gives the same bytes", again.read_bytes() == archive.read_bytes())

    # Both check every digest as they read.
    expect("crane finds it valid", "PASS" in output_of(tool("crane"), "validate", "--tarball", archive))
    (folder / "policy.json").write_text(SKOPEO_POLICY)
    for source in (f"docker-archive:{archive}:registry.example.com/app:1.0", f"oci-archive:{archive}:1.0"):
        output_of(tool("skopeo"), "--policy", folder / "policy.json", "--tmpdir", folder, "copy", source,
                  f"dir:{folder / source.split(':')[0]}")

    scan = json.loads(output_of(tool("syft"), f"docker-archive:{archive}", "--output", "json",
                                "--override-default-catalogers", "dpkg-db-cataloger,conda-meta-cataloger",
                                env={"HOME": str(folder), "SYFT_CHECK_FOR_APP_UPDATE": "false"}))
    packages = {package["name"]: package for package in scan["artifacts"]}
    expect(f"syft finds OpenSSL among {list(packages)}", re.search(r"\b(libssl3|openssl)", " ".join(packages)))
    if shutil.which("dpkg-query"):
        version = output_of("dpkg-query", "--show", "--showformat=${Version}\n", "libc6").split()[0]
        expect(f"syft finds libc6 {version}", packages["libc6"]["version"] == version)
        expect("syft finds the licences", all(package["licenses"] for name, package in packages.items()
                                              if name in ("libc6", "libstdc++6")))
        expect("syft knows whose advisories apply", "distro=" in packages["libc6"]["purl"])


def expect_programs_run(command: Path, compiler: list[str], folder: Path) -> None:
    private = folder / "private-folder"
    (private / "lib").mkdir(parents=True)
    shutil.copy(ROOT / "test/package/probe.cc", private)
    (private / "answer.cpp").write_text("int answer() { return 42; }\n")
    (private / "static.cpp").write_text('#include <cstdio>\nint main() { std::puts("static"); }\n')
    openssl = output_of("pkg-config", "--cflags", "--libs", "libcrypto").split()
    for arguments in (["-shared", "-fPIC", "answer.cpp", "-o", "lib/libanswer.so"],
                      ["probe.cc", "-Llib", "-lanswer", f"-Wl,-rpath,{private}/lib", *openssl, "-o", "probe"],
                      ["-static", "static.cpp", "-o", "static"]):
        output_of(*compiler, "-std=c++20", "-g", "-pthread", *arguments, cwd=private)
    expect("the program names its folder", os.fsencode(private) in (private / "probe").read_bytes())

    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    claims = "".join(f"{claim}: yes\n" for claim in ("library", "dns", "authorities", "provider", "read-only"))
    for name, wanted in (("probe", "nonroot 65532\n" + claims), ("static", "static\n")):
        container = Container(image_of(command, private / name, folder / f"{name}.tar"), folder / name)
        expect(f"the image of {name} does not name its folder",
               private.name.encode() not in (folder / name / "files.tar").read_bytes())
        # The probe is its own name server, on a network of its own.
        printed = output_of(*container.command([], {}, {"/etc/resolv.conf": folder / "resolv.conf"},
                                               "--unshare-net", "--cap-add", "CAP_NET_BIND_SERVICE"))
        expect(f"{name} works in its image:\n{printed}", printed == wanted)


def expect_containerfile_agrees(command: Path, project: Path, program: Path) -> None:
    """Carries out the steps that follow the build."""
    text = (project / "Containerfile").read_text().replace("\\\n", "")
    builder, last_stage = text.split("FROM scratch\n")
    output_of("sh", "-c", builder.rsplit("\nRUN ", 1)[1], cwd=project,
              env={**os.environ, "PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"})
    steps = [line.split(" ", 1) for line in last_stage.splitlines()]
    expect("it copies what was unpacked", steps[0] == ["COPY", "--from=builder /project/build/image/ /"] and
           (project / "build/image/usr/local/bin" / program.name).is_file())

    container = Container(image_of(command, program, project / "whole.tar"), project / "whole")
    expect("it has the image's files",
           files_of(project / "build/files.tar") == files_of(project / "whole/files.tar"))
    settings = container.settings
    expect(f"it has the image's settings: {settings}",
           steps[1:] == [*(["ENV", variable] for variable in settings["Env"]), ["USER", settings["User"]],
                         ["ENTRYPOINT", json.dumps(settings["Entrypoint"])]])
