import os
import subprocess
import sys
from pathlib import Path

from support.receivers import program


def test_bash_completes_commands_and_flags(cli):
    script = cli("completion", "bash").out + "\n".join(
        f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; "
        '_streamdet_completion streamdet; echo "$COMPREPLY"'
        for words in ("streamdet vali", "streamdet watch --metr")
    )
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([program("bash"), "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["validate", "--metrics"]
