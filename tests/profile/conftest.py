import json

import pytest

from fastkde.cli import main


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *options, name="table.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main([str(tmp_path / name), "--json", *options])
        out, err = capsys.readouterr()
        assert (status != 0) == (err.count("\n") == 1) == (out == "")
        return err or json.loads(out)

    return run
