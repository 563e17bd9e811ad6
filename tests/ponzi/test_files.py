import numpy as np
import polars as pl
import pytest

from fourtell.errors import InvalidInput
from fourtell_ponzi.sketches import sketch_of
from fourtell_ponzi.training.families import families_of, folds_of
from harness.ponzi.support import DOUBLER, PIGGY_BANK, Scorer, minimal_proxy
from tests.ponzi.labelled import SMALL_GRU, labelled_file
from tests.support.commands import report, run, scored


@pytest.fixture(scope="module")
def training_file(tmp_path_factory):
    return labelled_file(tmp_path_factory.mktemp("contracts") / "contracts.csv")


@pytest.fixture(scope="module", params=[("--method=xgboost", "--set=rounds=20"), ("--method=xgboost-gru", *SMALL_GRU)])
def bundle(request, training_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    run("train", "ponzi", training_file, "--out", folder, *request.param)
    return folder


def test_each_row_gets_a_result_in_its_own_form(tmp_path):
    (tmp_path / "in.csv").write_text(
        "Contract Address,Bytecode,opcode\n"
        f"0x{'11' * 20},0x{DOUBLER.hex()},\n,,CALLVALUE PUSH0 SSTORE\n0x{'11' * 20},,\n,0x6,\n"
    )
    code, listing, address, bad = scored("ponzi", tmp_path / "in.csv")
    verdicts = [row["verdict"] for row in (code, listing, address)]
    assert verdicts == ["VERDICT_PONZI", "VERDICT_NO_SIGN", "VERDICT_CANNOT_ASSESS"]
    assert bad["error"]["field"] == "bytecode"


def test_a_trained_model_is_judged_on_new_rows_only(bundle, training_file, tmp_path):
    fresh = pl.read_csv(labelled_file(tmp_path / "fresh.csv", 20, seed=1), infer_schema=False)
    pl.concat([fresh, pl.read_csv(training_file, infer_schema=False).head(4)]).write_csv(tmp_path / "mixed.csv")
    found = report("evaluate", "ponzi", tmp_path / "mixed.csv", "--model", bundle)
    assert (found["rows"], found["pr_auc"]) == (20, 1) and "less 4 rows" in found["evaluated_on"]


def test_on_its_training_file_a_model_cannot_profit_from_memory(tmp_path):
    noise = pl.read_csv(labelled_file(tmp_path / "noise.csv", 80), infer_schema=False)
    noise.with_columns(pl.col("label").shuffle(seed=0)).write_csv(tmp_path / "noise.csv")
    run("train", "ponzi", tmp_path / "noise.csv", "--out", tmp_path / "model", "--set=rounds=30")
    found = report("evaluate", "ponzi", tmp_path / "noise.csv", "--model", tmp_path / "model")
    assert "retrained without each fold" in found["evaluated_on"] and found["roc_auc"] < 0.7


def test_listings_without_operands_can_be_learned_from(tmp_path):
    run(
        "train", "ponzi", labelled_file(tmp_path / "a.csv", column="opcode"), "--out", tmp_path / "m", "--set=rounds=20"
    )
    for column in ("opcode", "bytecode"):
        fresh = labelled_file(tmp_path / "b.csv", 10, seed=1, column=column)
        assert report("evaluate", "ponzi", fresh, "--model", tmp_path / "m")["pr_auc"] == 1


@pytest.mark.parametrize(("protocol", "rows"), [("published", 8), ("honest", 40)])
def test_reproduce_sets_the_papers_figures_beside_ours(training_file, protocol, rows):
    found = report("reproduce", "xgboost-gru", training_file, f"--protocol={protocol}", *SMALL_GRU)
    figures = {row["measure"]: row for row in found["figures"]}
    assert found["rows"] == rows and figures["f1"]["paper"] == 0.7073 and figures["roc_auc"]["ours"] > 0.9


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (f"{DOUBLER.hex()},1\n{PIGGY_BANK.hex()},0\n", "at least 3 families"),
        (f"{DOUBLER.hex()},1\n0x6,0\n", "row 3, bytecode: has an odd number"),
        (f"{DOUBLER.hex()},1\n,0\n", "row 3, bytecode: is empty"),
        (f"{minimal_proxy('0x' + '11' * 20).hex()},maybe\n", "row 2, label"),
    ],
    ids=["few", "odd", "empty", "label"],
)
def test_training_says_what_is_wrong_with_its_file(tmp_path, rows, said):
    (tmp_path / "bad.csv").write_text("bytecode,label\n" + rows)
    with pytest.raises(InvalidInput, match=said):
        run("train", "ponzi", tmp_path / "bad.csv", "--out", tmp_path / "model")


def test_clones_and_one_creators_contracts_share_a_fold():
    rng = np.random.default_rng(0)
    codes = [rng.integers(1, 11, 1000, np.uint8).tobytes() for _ in range(10)]
    sketches = np.array([sketch_of(code) for code in (*codes, codes[0] + b"\x01\x02")])
    families = families_of(sketches, [None] * 11, [None, "maker", "maker", *[None] * 8])
    assert families[0] == families[10] and families[1] == families[2] and len(set(families)) == 9
    splitting = [str(row % 3) for row in range(11)]
    folds = folds_of(families, np.arange(11) % 2, splitting, seed=0)
    assert folds[0] == folds[10] and folds[1] == folds[2]


def test_the_starter_spares_the_top_tokens_and_modern_contracts(data, model):
    modern = pl.read_parquet(data / "ponzi/modern_presumed_benign.parquet")
    sample = pl.concat([modern.filter(pl.col("source").str.contains("top-tokens")), modern.sample(40, seed=0)])
    replies = Scorer(model).all(*({"bytecode": code} for code in sample["bytecode"]))
    assert len(replies) == 60 and max(reply.ponzi_probability for reply in replies) < model.manifest.thresholds["ponzi"]
