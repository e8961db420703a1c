from pathlib import Path

from tests.running import ROOT, shell


def test_the_example_at_its_smallest(tiny):
    settings = f"SIZE=smallest STUDIES='table1 figure3' ROWS='tree|MGDIL, meta$' TUNE='--base {tiny('bert')}'"
    result = shell(f"{settings} {ROOT / 'examples' / 'mgdil.sh'} out demo")
    rows = [line.split(" | ") for line in result.stdout.decode().splitlines() if line.startswith(("| D", "| M"))]
    assert [row[0] for row in rows] == ["| Decision tree", "| MGDIL, meta", "| MGDIL, meta"]
    assert all(0 < float(row[1]) <= 100 for row in rows)
    assert result.stderr.count("MGDIL, meta") == 1
    assert Path("out/tables.md").read_bytes() == result.stdout
    assert "other settings" in shell(f"SEEDS=1 {settings} {ROOT / 'examples' / 'mgdil.sh'} out demo", status=2).stderr
