import json
from dataclasses import asdict

import pytest
from typer.testing import CliRunner

from reviewmill import analyze
from reviewmill.cli import app

TEXTS = [
    "  The caf\u0065\u0301 was filthy.<br />The staff &amp; owner were lovely.\r\nPrices\x00 are too high. ",
    "La comida estaba fría y el servicio fue muy lento.",
    " ",
    "👍👍👍",
]


def rows_of(view, columns, order):
    sql = f"SELECT {', '.join(columns)} FROM {view} ORDER BY {order}"
    return json.loads(CliRunner().invoke(app, ["query", sql, "--format", "json"]).stdout)


def test_analyze_gives_the_rows_that_run_stores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [json.dumps({"review_id": place, "text": text, "stars": 3}) for place, text in enumerate(TEXTS)]
    (tmp_path / "dump.jsonl").write_text("\n".join(lines))
    assert CliRunner().invoke(app, ["run", "dump.jsonl"]).exit_code == 0

    results = analyze(TEXTS)
    columns = results.to_frame().columns.drop("error")
    reviews = [{name: getattr(result, name) for name in columns} for result in results]
    mentions = [asdict(mention) for result in results for mention in result.aspects]

    assert rows_of("review_sentiment", columns, "review_id") == list(map(pytest.approx, reviews))
    assert rows_of("aspect_sentiment", mentions[0], "review_id, start_char") == list(
        map(pytest.approx, mentions)
    )
