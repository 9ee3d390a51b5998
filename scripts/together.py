"""Check or compile several C++ files as one, which parses and instantiates their headers once.

    together.py tidy BUILD FILE...          clang-tidy, with BUILD/compile_commands.json's flags
    together.py compile LINKER COMMAND...   a compiler launcher for CMake's unity builds

Files need not be written for this. Those whose private names would clash are kept apart, and a
batch that fails for any reason is split, so only a file that fails on its own is an error.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BATCH_SIZE = 16

PRIVATE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
# The formatter starts a declaration at the margin, and its name is the word before one of these.
DECLARED = re.compile(
    r"^(?!TEST|INSTANTIATE|using \w+::|namespace |template |requires |static_assert)"
    r"(?:MARKOVKIT_ANNOTATED\((\w+)|(?=[\w\[])[^(={;\n]*?(\w+)(?: final)?(?:\(| =| ?\{| : |;))",
    re.MULTILINE,
)

# Given some files, it returns what went wrong, or None.
Attempt = Callable[[Sequence[Path]], str | None]


def private_names(text: str) -> set[str]:
    """The names that a file declares in its unnamed namespaces."""
    return {"".join(name) for part in PRIVATE.findall(text) for name in DECLARED.findall(part)}


def batches(files: Sequence[Path]) -> list[list[Path]]:
    """Few batches, in none of which two files declare the same private name."""
    alone: list[list[Path]] = []
    shared: list[tuple[list[Path], set[str]]] = []
    for file in sorted(files):
        text = file.read_text(encoding="utf-8")
        # A kernel includes itself once for each instruction set.
        if "foreach_target.h" in text:
            alone.append([file])
            continue
        names = private_names(text)
        for members, taken in shared:
            if len(members) < BATCH_SIZE and taken.isdisjoint(names):
                members.append(file)
                taken |= names
                break
        else:
            shared.append(([file], names))
    return [members for members, _ in shared] + alone


def failures(files: Sequence[Path], attempt: Attempt) -> list[str]:
    """What goes wrong with files on their own. Those that a failure names are split off first."""
    output = attempt(files)
    if output is None or len(files) == 1:
        return [] if output is None else [output]
    blamed = [file for file in files if re.search(rf"{re.escape(str(file))}:[\d:]+ error", output)]
    if len(blamed) in (0, len(files)):
        blamed = list(files[len(files) // 2 :])
    rest = [file for file in files if file not in blamed]
    return failures(rest, attempt) + failures(blamed, attempt)


def run(command: Sequence[str | Path], folder: str | None = None) -> str | None:
    """The output of a command that fails, or None. One that succeeds has its warnings printed."""
    result = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    if result.returncode != 0:
        return result.stdout
    if "warning:" in result.stdout:
        print(result.stdout, end="")
    return None


def joined(files: Sequence[Path], path: Path) -> Path:
    """One source file that includes all these."""
    lines = [f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def cuda_flags(nvcc: str, flags: Sequence[str]) -> list[str]:
    """What clang needs to read a file that nvcc compiles with these flags."""
    toolkit = Path(nvcc).resolve().parents[1]
    shared = [flag for flag in flags if flag.startswith(("-I", "-D", "-std="))]
    return ["-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={toolkit}", *shared]


def flags_by_file(build: str) -> dict[Path, tuple[str, ...]]:
    """The compiler's arguments for each source file, without its own names."""
    flags = {}
    for entry in json.loads(Path(build, "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        own = words[1 : words.index("-o")]
        flags[Path(entry["file"]).resolve()] = tuple(
            cuda_flags(words[0], own) if entry["file"].endswith(".cu") else own
        )
    return flags


def tidy(build: str, names: Sequence[str]) -> list[str]:
    """What clang-tidy finds in these files and the headers that they include."""
    # This one skips the system headers, where older ones spend most of their time. Those also miss
    # that a template moves from its arguments.
    recent = shutil.which("clang-tidy-22")
    program = (
        [recent] if recent else ["clang-tidy", "--checks=-performance-unnecessary-value-param"]
    )
    command = [*program, "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    flags = flags_by_file(build)
    alike: dict[tuple[str, ...], list[Path]] = {}
    for file in (Path(name).resolve() for name in names):
        if file.suffix == ".cu" and not recent:
            print(f"{file}: not checked, as that takes clang-tidy-22")
        elif file in flags:
            alike.setdefault(flags[file], []).append(file)
        else:
            print(f"{file}: not checked, as {build} is not configured to compile it")

    def attempt(files: Sequence[Path]) -> str | None:
        with tempfile.TemporaryDirectory() as folder:
            source = files[0] if len(files) == 1 else joined(files, Path(folder, "batch.cpp"))
            return run([*command, source, "--", *flags[files[0]], "-w"], build)

    work = sorted((batch for files in alike.values() for batch in batches(files)), key=len)
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or os.cpu_count() or 1)) as pool:
        found = pool.map(lambda batch: failures(batch, attempt), reversed(work))
        return [output for outputs in found for output in outputs]


def compile_unity(linker: str, command: list[str]) -> list[str]:
    """Compiles the files that a unity source includes in batches, and joins their objects."""
    source, target, rules = (command.index(flag) + 1 for flag in ("-c", "-o", "-MF"))
    text = Path(command[source]).read_text(encoding="utf-8")
    files = [Path(name) for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE)]
    numbers = count()
    done: list[str] = []

    def attempt(batch: Sequence[Path]) -> str | None:
        part = f"{command[target]}.{next(numbers)}"
        own = command.copy()
        own[source], own[target], own[rules] = str(batch[-1]), f"{part}.o", f"{part}.d"
        # With no generated source in the command, ccache serves it to any build folder.
        own += [word for file in batch[:-1] for word in ("-include", str(file))]
        output = run(own)
        if output is None:
            done.append(part)
        return output

    if found := [output for batch in batches(files) for output in failures(batch, attempt)]:
        return found
    Path(command[rules]).write_bytes(b"".join(Path(f"{part}.d").read_bytes() for part in done))
    output = run([linker, "-r", "-o", command[target], *(f"{part}.o" for part in done)])
    return [] if output is None else [output]


def main(job: str, first: str, *arguments: str) -> int:
    """Prints what went wrong, and returns the exit status."""
    if job == "tidy":
        found = tidy(first, arguments)
    elif any("/Unity/unity_" in word for word in arguments):
        found = compile_unity(first, list(arguments))
    else:
        return subprocess.run(arguments).returncode
    print(*found, sep="", end="")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
