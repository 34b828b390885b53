from offline import Model


def test_demo_judges_real_bars_and_finds_the_setup_in_made_up_ones(goexplore, tmp_path, own_ledger):
    result = goexplore("demo", "--json").json
    real, practice = (Model.load(tmp_path / each["path"]) for each in (result, result["practice"]))
    assert (real.manifest.verdict, real.manifest.practice) == ("no edge", False)
    assert (practice.manifest.verdict, practice.manifest.practice) == ("edge", True)
    assert result["practice"]["statistics"]["trades"] > 100
    (rule,) = practice.manifest.findings["rules"]
    assert rule["long"].startswith("8 <= hour <= 17 and")
    assert "move(3) < -0." in rule["long"]
    assert "made-up bars" in (tmp_path / result["practice"]["report"]).read_text("utf-8")
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]
    assert [path.read_bytes() for path in (tmp_path / "demo" / "MQL5").rglob("*.onnx")] == [practice.graph]
    assert not own_ledger.exists()
    assert goexplore("demo", "--out", "demo").code == 2
