"""A scratch folder, with the package clients and compilers that sources are made with."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import spirv

GLSLANG, SPIRV_TOOLS, NAGA, DAWN = "16.6.0", "2026.4", "30.0.1", "0.4.0"
DEBIAN_RELEASE = "bookworm"
WHEEL_PYTHON = "3.13"
WHEEL_PLATFORMS = [f"manylinux_2_{glibc}_x86_64" for glibc in (27, 28, 34)]

Result = TypeVar("Result")


class Failed(Exception):
    """A client or a compiler could not do what it was asked."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd,
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            check=False,
        )
    except OSError as error:
        raise Failed(str(error)) from error
    if done.returncode:
        raise Failed(f"{Path(command[0]).name}: {(done.stderr + done.stdout).strip()[:600]}")
    return done.stdout


def once(method: Callable[["Workshop"], Result]) -> Callable[["Workshop"], Result]:
    """Caches a method's result, so that threads which need it wait for the first one."""
    lock, cached = threading.Lock(), functools.cache(method)

    @functools.wraps(method)
    def locked(self: "Workshop") -> Result:
        with lock:
            return cached(self)

    return locked


def only(paths: Iterable[Path]) -> Path:
    found = sorted(paths)
    if not found:
        raise Failed("the package lacks an expected file")
    return found[0]


class Workshop:
    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    # Packages. Each method downloads one and returns the folder that it is unpacked in.

    @once
    def _apt(self) -> list[str]:
        """An apt-get command with private package lists, from the system's Debian mirror."""
        targets = run(
            "apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"
        ).splitlines()
        mirrors = [line.split()[1] for line in targets if line.startswith(f"{DEBIAN_RELEASE} ")]
        if not mirrors:
            raise Failed(f"apt has no source for Debian {DEBIAN_RELEASE}")
        state = self.folder()
        (state / "lists/partial").mkdir(parents=True)
        (state / "empty").mkdir()
        (state / "sources.list").write_text(
            "".join(
                f"{kind} [arch=amd64] {mirrors[0]} {DEBIAN_RELEASE} main\n"
                for kind in ("deb", "deb-src")
            )
        )
        apt = [
            "apt-get",
            "-qq",
            f"-oDir::Etc::SourceList={state}/sources.list",
            f"-oDir::Etc::SourceParts={state}/empty",
            f"-oDir::State::Lists={state}/lists",
            f"-oDir::Cache={state}",
            "-oAPT::Architecture=amd64",
        ]
        run(*apt, "update")
        return apt

    def deb(self, name: str, version: str, *patterns: str) -> Path:
        """Unpacks only the paths that match `patterns`."""
        folder = self.folder()
        run(*self._apt(), "download", f"{name}={version}", cwd=folder)
        run(
            "sh",
            "-c",
            'dpkg-deb --fsys-tarfile "$0" | tar -x --wildcards "$@"',
            only(folder.glob("*.deb")),
            *patterns,
            cwd=folder,
        )
        return folder

    def deb_source(self, name: str, version: str) -> Path:
        folder = self.folder()
        run(*self._apt(), "source", "--download-only", f"{name}={version}", cwd=folder)
        run("tar", "-xf", only(folder.glob("*.orig.tar.?z")), "--strip-components=1", cwd=folder)
        return folder

    def wheel(self, name: str, version: str) -> Path:
        folder = self.folder()
        run(
            sys.executable,
            "-m",
            "pip",
            "download",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            f"--python-version={WHEEL_PYTHON}",
            *(f"--platform={tag}" for tag in WHEEL_PLATFORMS),
            "--ignore-requires-python",
            f"{name}=={version}",
            cwd=folder,
        )
        with zipfile.ZipFile(only(folder.glob("*.whl"))) as archive:
            archive.extractall(folder)
        return folder

    def npm(self, name: str, version: str) -> Path:
        folder = self.folder()
        run("npm", "pack", "--silent", f"{name}@{version}", cwd=folder)
        run("tar", "-xf", only(folder.glob("*.tgz")), "--strip-components=1", cwd=folder)
        return folder

    def crate(self, name: str, version: str) -> Path:
        folder = self.folder()
        run("cargo", "info", "--quiet", f"{name}@{version}", cwd=folder)
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        archive = only(home.glob(f"registry/cache/*/{name}-{version}.crate"))
        run("tar", "-xf", archive, "--strip-components=1", cwd=folder)
        return folder

    # Compilers and the validator.

    @once
    def _khronos_tools(self) -> str:
        """The prefix for the pinned glslang and SPIRV-Tools, or "" to use those on PATH."""
        prefix = self.folder() / "tools"
        try:
            run(
                "micromamba",
                "create",
                "--yes",
                "--quiet",
                "--prefix",
                prefix,
                "-c",
                "conda-forge",
                f"glslang={GLSLANG}",
                f"spirv-tools={SPIRV_TOOLS}",
            )
        except Failed as error:
            print(
                f"using glslang and spirv-val from PATH, so results may differ: {error}",
                file=sys.stderr,
            )
            return ""
        return f"{prefix}/bin/"

    @once
    def naga(self) -> str | Path:
        if shutil.which("naga") and run("naga", "--version").strip() == NAGA:
            return "naga"
        prefix = self.folder()
        # Unoptimized, to save time. With debug assertions, naga would emit different SPIR-V.
        run(
            "cargo",
            "install",
            "--quiet",
            "--debug",
            "--locked",
            "--root",
            prefix,
            "--config=profile.dev.debug=false",
            "--config=profile.dev.debug-assertions=false",
            f"naga-cli@{NAGA}",
            cwd=prefix,
        )
        return prefix / "bin" / "naga"

    @once
    def dawn(self) -> Path:
        return self.npm("webgpu", DAWN)

    def valid(self, module: spirv.Module) -> bool:
        return spirv.valid(module.data, self._khronos_tools() + "spirv-val")

    def glsl(self, stages: Mapping[str, str], *options: str) -> list[spirv.Module]:
        """Compiles Vulkan GLSL, given as a map from stage to source text."""
        with tempfile.TemporaryDirectory(dir=self.root) as name:
            folder = Path(name)
            for stage, text in stages.items():
                (folder / f"shader.{stage}").write_text(text)
            run(
                self._khronos_tools() + "glslangValidator",
                "--target-env",
                "vulkan1.2",
                "-l",
                *options,
                *(f"shader.{stage}" for stage in stages),
                cwd=folder,
            )
            return [spirv.Module((folder / f"{stage}.spv").read_bytes()) for stage in stages]

    def opengl(self, stages: Mapping[str, str]) -> list[spirv.Module]:
        """Compiles an OpenGL or WebGL program under glslang's relaxed Vulkan rules."""
        modules = self.glsl(stages, "-R", "--auto-map-bindings", "--auto-map-locations")
        spirv.link_by_name(modules)
        return modules

    def through_naga(self, text: str) -> list[spirv.Module]:
        folder = self.folder()
        (folder / "shader.wgsl").write_text(text)
        run(self.naga(), "shader.wgsl", "shader.spv", cwd=folder)
        return [spirv.Module((folder / "shader.spv").read_bytes())]

    def through_tint(self, text: str) -> list[spirv.Module]:
        """Tint is packaged only inside Dawn, so this takes what Dawn hands to lavapipe."""
        folder = self.folder()
        (folder / "shader.wgsl").write_text(text)
        run(
            "env",
            f"VK_DRIVER_FILES={only(Path('/usr/share/vulkan/icd.d').glob('lvp_icd*.json'))}",
            "MESA_SHADER_CACHE_DISABLE=true",
            "MESA_SPIRV_DUMP_PATH=.",
            "node",
            Path(__file__).with_name("tint.mjs"),
            self.dawn(),
            "shader.wgsl",
            cwd=folder,
        )
        return [spirv.Module(only(folder.glob("*.spirv")).read_bytes())]
