import os
import subprocess
import sys


def test_a_kernel_is_compiled_again_when_only_its_subroutine_changed(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "outer.py").write_text(
        "from burnish.simd.compiler import kernel\nfrom package.inner import part\n"
        "@kernel\ndef whole():\n    return part()\n"
    )
    script = "from package.outer import whole; print(whole(), len(whole.stats.cache_hits))"

    def answer(number):
        (package / "inner.py").write_text(
            "from burnish.simd.compiler import subroutine\n"
            f"@subroutine\ndef part():\n    return {number}\n"
        )
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-B", "-c", script], env=environment
        ).split()

    assert [answer(1), answer(1), answer(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
