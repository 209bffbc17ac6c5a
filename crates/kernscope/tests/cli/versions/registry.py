"""Writes a registry on disk that replays GPUCompiler's history: registry.py KIND FOLDER."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import uuid
import zipfile
from pathlib import Path

BROKEN = ["0.16.5", "0.16.6", "0.16.7", "0.17.0", "0.17.1"]
# For each release, the GPUCompiler that it needs: from one series, up to but without another.
RELEASES = {
    "GPUCompiler": dict.fromkeys(sorted([*BROKEN, "0.16.4", "0.16.8", "0.17.2"])),
    "CUDA": {"3.12.2": ("0.16", "0.18"), "3.13.1": ("0.17", "0.18")},
    "Adapt": dict.fromkeys(["1.0.0", "1.1.0", "1.2.0"]),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def tar(files, compression):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def each_release():
    for name, releases in RELEASES.items():
        for version, needs in releases.items():
            yield name.lower(), version, needs


def julia_id(name):
    return uuid.uuid5(uuid.NAMESPACE_OID, name)


def julia(folder):
    registry = folder / "depot/registries/Local"
    index = f'name = "Local"\nuuid = "{julia_id("Local")}"\n[packages]\n'
    for name, releases in RELEASES.items():
        repository = folder / name
        repository.mkdir(parents=True)

        def git(*words, repository=repository):
            author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
            return subprocess.check_output(
                ["git", *author, *words], cwd=repository, text=True
            )

        git("init", "-q", "-b", "main")
        identity = f'name = "{name}"\nuuid = "{julia_id(name)}"\n'
        dependency = f'GPUCompiler = "{julia_id("GPUCompiler")}"\n'
        versions = deps = compat = ""
        for version, needs in releases.items():
            project = f'{identity}version = "{version}"\n[deps]\n{dependency if needs else ""}'
            body = (
                "using GPUCompiler"
                if needs
                else f"const BROKEN = {int(version in BROKEN)}"
            )
            write(repository / "Project.toml", project)
            write(repository / f"src/{name}.jl", f"module {name}\n{body}\nend\n")
            git("add", ".")
            git("commit", "-qm", version)
            git("tag", f"v{version}")
            tree = git("rev-parse", "HEAD^{tree}").strip()
            versions += f'["{version}"]\ngit-tree-sha1 = "{tree}"\n'
            if needs:
                deps += f'["{version}"]\n{dependency}'
                compat += f'["{version}"]\nGPUCompiler = "{needs[0]}-0.17"\n'
        write(
            registry / name / "Package.toml",
            f'{identity}repo = "file://{repository}"\n',
        )
        for file, text in [("Versions", versions), ("Deps", deps), ("Compat", compat)]:
            write(registry / name / f"{file}.toml", text)
        index += f'{julia_id(name)} = {{ name = "{name}", path = "{name}" }}\n'
    write(registry / "Registry.toml", index)


def cargo(folder):
    """Both a local registry and, once it is served with a config.json, a sparse one."""
    index = {}
    for name, version, needs in each_release():
        requirement = needs and f">={needs[0]}, <{needs[1]}"
        manifest = (
            f'[package]\nname = "{name}"\nversion = "{version}"\nedition = "2021"\n'
        )
        manifest += f'[dependencies]\ngpucompiler = "{requirement}"\n' if needs else ""
        value = "gpucompiler::BROKEN" if needs else int(version in BROKEN)
        files = {
            "Cargo.toml": manifest,
            "src/lib.rs": f"pub const BROKEN: i32 = {value};",
        }
        crate = tar(
            {f"{name}-{version}/{path}": text for path, text in files.items()}, "gz"
        )
        write(folder / f"{name}-{version}.crate", crate)
        dependency = {"name": "gpucompiler", "req": requirement, "features": []}
        dependency |= {"optional": False, "default_features": True, "kind": "normal"}
        record = {"name": name, "vers": version, "deps": [dependency] if needs else []}
        record |= {
            "cksum": hashlib.sha256(crate).hexdigest(),
            "features": {},
            "yanked": False,
        }
        index[name] = index.get(name, "") + json.dumps(record) + "\n"
    for name, records in index.items():
        write(folder / "index" / name[:2] / name[2:4] / name, records)


def python(folder):
    for name, version, needs in each_release():
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += (
            f"Requires-Dist: gpucompiler>={needs[0]},<{needs[1]}\n" if needs else ""
        )
        files = {
            f"{name}.py": f"BROKEN = {int(version in BROKEN)}\nVERSION = {version!r}\n",
            f"{info}/METADATA": metadata,
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(
            f"{path},,\n" for path in [*files, f"{info}/RECORD"]
        )
        with zipfile.ZipFile(
            folder / f"{name}-{version}-py3-none-any.whl", "w"
        ) as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)


def conda(folder):
    records = {}
    for name, version, needs in each_release():
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record |= {
            "depends": [f"gpucompiler >={needs[0]},<{needs[1]}"] if needs else []
        }
        record |= {"subdir": "noarch", "noarch": "generic"}
        script = f"etc/conda/activate.d/{name}.sh"
        files = {"info/index.json": json.dumps(record), "info/files": script + "\n"}
        files[script] = f"export {name.upper()}_BROKEN={int(version in BROKEN)}\n"
        package = tar(files, "bz2")
        file = f"{name}-{version}-0.tar.bz2"
        write(folder / "noarch" / file, package)
        hashes = {
            kind: hashlib.new(kind, package).hexdigest() for kind in ["md5", "sha256"]
        }
        records[file] = record | hashes | {"size": len(package)}
    for platform, packages in [
        ("noarch", records),
        ("linux-64", {}),
        ("linux-aarch64", {}),
    ]:
        listing = {"info": {"subdir": platform}, "packages": packages}
        write(folder / platform / "repodata.json", json.dumps(listing))


if __name__ == "__main__":
    target = Path(sys.argv[2])
    target.mkdir(parents=True)
    {"julia": julia, "cargo": cargo, "python": python, "conda": conda}[sys.argv[1]](
        target
    )
