from offline import Model


def test_demo_deploys_the_model_that_it_trained_and_will_not_replace_it(goexplore, tmp_path, own_ledger):
    result = goexplore("demo", "--json").json
    model = Model.load(tmp_path / result["path"])
    assert result["verdict"] == model.manifest.verdict
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]
    assert [path.read_bytes() for path in (tmp_path / "demo" / "MQL5").rglob("*.onnx")] == [model.graph]
    assert not own_ledger.exists()
    assert goexplore("demo", "--out", "demo").code == 2
