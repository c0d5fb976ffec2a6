"""Completion scripts, tried in the shells that are installed, and the man page."""

import os
import re
import shutil

import pytest
from support import BUILD, execute, hone

ASK = {
    "bash": (
        ["bash", "--norc", "-c"],
        """source {script}; read -ra COMP_WORDS <<< '{line}_'
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        COMP_WORDS[-1]=${{COMP_WORDS[-1]%_}}; _hone; printf '%s\\n' "${{COMPREPLY[@]}}" """,
    ),
    "fish": (["fish", "--no-config", "-c"], "source {script}; complete -C '{line}' | cut -f1"),
    "powershell": (
        ["pwsh", "-NoProfile", "-Command"],
        """. {script}; $line = '{line}'
        (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText""",
    ),
}

CASES = {
    "hone qu": ["quantize"],
    "hone run --lab": ["--labels"],
    "hone run m.onnx --color ": ["bgr", "gray", "rgb", "yuv"],
    "hone optimize --level e": ["extended"],
    "hone optimize --enable-gelu-f": ["--enable-gelu-fusion"],
    "hone quantize --no-per-c": ["--no-per-channel"],
    "hone -model m.onnx -GPUM": ["-GPUMinPower"],
    "hone quantize -p dy": ["dynamic"],
    "hone completion pow": ["powershell"],
}


def script_for(shell, folder):
    path = folder / ("hone.ps1" if shell == "powershell" else "hone.script")
    path.write_text(hone("completion", shell).stdout)
    return path


def flags_by_command():
    listing = hone("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    pattern = r"^  (?:-\w,| {3}) --(?:\[no-\])?([a-z]+(?:-[a-z0-9]+)*)"
    commands = [line.split()[0] for line in listing.splitlines()]
    return {name: re.findall(pattern, hone(name, "-h").stdout, re.M) for name in commands}


@pytest.mark.parametrize("shell", ASK)
def test_the_shell_completes(tmp_path, shell):
    program, question = ASK[shell]
    if not shutil.which(program[0]):
        pytest.skip(f"needs {program[0]}")
    script = script_for(shell, tmp_path)
    questions = [question.format(script=script, line=line) + "; echo =" for line in CASES]
    answers = execute(*program, "\n".join(questions), cwd=tmp_path).stdout.split("=")
    assert {line: sorted(a.split()) for line, a in zip(CASES, answers, strict=False)} == CASES


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs pwsh")
def test_powershell_completes_the_program_by_any_name_and_leaves_files_to_itself(tmp_path):
    (tmp_path / "model.onnx").touch()
    cases = {
        "hone.exe qu": "quantize",
        "./hone.exe help qu": "quantize",
        "hone run --color=r": "--color=rgb",
        "hone run -m mo": f".{os.sep}model.onnx",
        "hone -model mo": f".{os.sep}model.onnx",
    }
    program, question = ASK["powershell"]
    script = script_for("powershell", tmp_path)
    questions = "\n".join(question.format(script=script, line=line) for line in cases)
    assert execute(*program, questions, cwd=tmp_path).stdout.split() == list(cases.values())


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_completes(tmp_path):
    script = script_for("zsh", tmp_path)
    typed = f"""zmodload zsh/zpty; zpty shell zsh -f -i
    zpty -w shell 'autoload compinit; compinit -uD; source {script}; hone() {{ print "<$*>" }}'
    zpty -w shell $'hone qu\\t--no-per-c\\t--method ent\\t--enable'
    zpty -w shell $'hone -mod\\tm -GPUM\\t'
    zpty -w shell exit; zpty -r shell"""
    shown = execute("zsh", "-f", "-c", typed, cwd=tmp_path).stdout
    assert "<quantize --no-per-channel --method entropy --enable>" in shown
    assert "<-model m -GPUMinPower>" in shown


def test_every_flag_is_in_each_script_and_in_the_man_page():
    texts = [hone("completion", shell).stdout for shell in ("bash", "zsh", "powershell")]
    texts.append(hone("completion", "fish").stdout.replace(" -l ", " --"))
    texts.append(hone("man").stdout.replace("\\-", "-").replace("[no-]", ""))
    for command, flags in flags_by_command().items():
        assert "json" in flags
        for text in texts:
            assert command in text and all(f"--{flag}" in text for flag in flags)


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_man_page_renders_without_a_warning():
    page = hone("man").stdout
    done = execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=page)
    assert not done.stderr and "hone run --folder models --csv results.csv" in done.stdout


@pytest.mark.posix("CMake's installation")
def test_they_are_installed(tmp_path):
    execute("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "manual")
    share = tmp_path / "share"
    assert (share / "man/man1/hone.1").read_text() == hone("man").stdout
    for shell, path in (
        ("bash", "bash-completion/completions/hone"),
        ("zsh", "zsh/site-functions/_hone"),
        ("fish", "fish/vendor_completions.d/hone.fish"),
    ):
        assert (share / path).read_text() == hone("completion", shell).stdout


def test_an_unknown_shell_is_refused():
    assert "bash, zsh, fish or powershell" in hone("completion", "csh", status=2).stderr


def test_a_lost_user_is_shown_the_way():
    for words in ("help man", "man --help", "completion -h"):
        assert hone(*words.split()).stdout == hone("--help").stdout
    assert "'hone inspect m.onnx'" in hone("m.onnx", status=2).stderr
