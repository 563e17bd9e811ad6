import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from fourtell.errors import InvalidInput
from fourtell.messages import to_json
from harness.samples import at, payment
from tests.support.card import request, simulated_payments
from tests.support.commands import report, run, scored


def written(tmp_path, rows, name="payments.jsonl"):
    (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / name


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_file_is_answered_as_live_calls_are(card, tmp_path):
    rows = [
        payment(transaction_id=str(step), amount=300 * step, time=at(hours=9 + step), explain=True) for step in range(4)
    ]
    rows += [rows[1], rows[2] | {"amount": 1}, payment(amount=-3), payment(currency="JPY", time=at(days=1))]
    rows += [
        payment(amount=None),
        payment(card_id=None),
        payment(time_zone="Mars/Olympus"),
        payment(time="2999-01-01T00:00:00Z"),
    ]
    live = [to_json(reply) for reply in card.score_all([request(**dict.fromkeys(payment()) | row) for row in rows])]

    def essence(reply):
        error = reply.get("error", {})
        kept = [
            reply.get(name) or None for name in ("fraud_probability", "action", "not_assessed", "reasons", "features")
        ]
        return [*kept, error.get("reason"), error.get("field")]

    assert list(map(essence, scored("card", written(tmp_path, rows)))) == list(map(essence, live))


def test_scoring_leaves_no_state_and_keeps_the_files_order(tmp_path):
    rows = [payment(time=at(minutes=minutes), explain=True) for minutes in (30, 10, 20)]
    counts = [reply["features"]["card_count_24h"] for reply in scored("card", written(tmp_path, rows))]
    assert counts == [2, 0, 1]
    assert not (tmp_path / "home").exists()


def test_a_label_informs_nothing_before_it_was_known(tmp_path):
    rows = [payment(label=1), payment(card_id="b", time=at(days=7, seconds=-1)), payment(card_id="c", time=at(days=7))]

    def reported(rows):
        replies = scored("card", written(tmp_path, [row | {"explain": True} for row in rows]))
        return [reply["features"]["merchant_frauds"] for reply in replies]

    assert reported(rows) == [0, 0, 1]
    assert reported([rows[0] | {"label_known_time": at()}, *rows[1:]]) == [0, 1, 1]


def test_a_late_payment_is_history_from_its_known_time(tmp_path):
    rows = [payment(time=at(hours=-1), known_time=at(hours=1)), payment(), payment(time=at(hours=2))]
    replies = scored("card", written(tmp_path, [row | {"explain": True} for row in rows]))
    assert [reply["features"]["card_count_24h"] for reply in replies] == [0, 0, 2]


def test_a_file_as_a_spreadsheet_saves_it_gives_the_clean_files_result(tmp_path):
    (tmp_path / "clean.csv").write_text(
        "card_id,amount,time,category\n7,1250.5,2024-03-25T22:30:00Z,shopping_net\n7,9.99,2024-03-26T01:00:00Z,home\n"
    )
    (tmp_path / "saved.csv").write_text(
        "\ufeffMarch payments;;;;\r\n\r\nCard ID;AMOUNT;Date;Time;Category\r\n"
        "7;1.250,50;25.03.2024;22:30;Shopping_Net\r\n;;;;\r\n7;9,99;26.03.2024;01:00;HOME\r\n"
    )
    assert scored("card", tmp_path / "saved.csv") == scored("card", tmp_path / "clean.csv")


def test_a_file_with_no_time_is_refused_where_history_would_be_wrong(tmp_path):
    assert "fraud_probability" in scored("card", written(tmp_path, [payment(time=None)]))[0]
    with pytest.raises(InvalidInput, match="--map time=when"):
        scored("card", written(tmp_path, [payment(time=None, when=at())] * 2))


def test_the_kaggle_layout_is_understood(data):
    replies = scored("card", data / "card/sparkov_sample_kaggle_layout.csv.gz")
    assert len(replies) == 2000
    assert 5 < sum(reply["action"] == "ACTION_REVIEW" for reply in replies) < 40


def test_a_backtest_adds_up(tmp_path):
    rows = [
        payment(card_id="thief", amount=30, label=1),
        payment(card_id="missed", amount=20, label=1),
        payment(card_id="unlucky", amount=5, label=0, country="xx"),
        payment(card_id="checked", amount=61, label=0),
        payment(card_id="0042", amount=6),
    ]
    (tmp_path / "policy.yaml").write_text(
        "costs: {review: 2, false_decline: 50, fraud_fee: 15}\n"
        "block: {card_ids: [thief, 0042]}\n"
        "rules:\n"
        "  - {name: embargo, when: \"attributes.country == 'xx'\", action: ACTION_DECLINE}\n"
        "  - {name: large, when: amount > 60, action: ACTION_REVIEW}\n"
    )
    found = report("backtest", written(tmp_path, rows), "--policy", tmp_path / "policy.yaml")
    expected = {"frauds": 2, "frauds_caught": 1, "money_saved": 30, "money_lost": 20, "good_declined": 1, "reviews": 1}
    expected |= {"without_label": 1, "cost": 20 + 15 + 2 + 50, "cost_of_approving_all": 80}
    assert {name: found[name] for name in expected} == expected
    assert found["lists_and_rules"][0] == {"cause": "the card is on the block list", "payments": 2, "frauds": 1}


def test_a_review_budget_is_kept(labelled_file, own_model, tmp_path):
    (tmp_path / "policy.json").write_text('{"budget": {"review_share": 0.1}}')
    found = report("backtest", labelled_file, "--model", own_model, "--policy", tmp_path / "policy.json")
    assert found["evaluated_on"] == "the model's test period"
    assert 0.06 < found["review_share"] < 0.14


def test_another_file_is_evaluated_whole(own_model, tmp_path):
    simulated_payments(2000, seed=1).with_columns(pl.col("device_risk").alias("Device Risk")).drop(
        "device_risk"
    ).write_parquet(tmp_path / "other.parquet")
    found = report("evaluate", "card", tmp_path / "other.parquet", "--model", own_model)
    assert (found["evaluated_on"], found["rows"], found["not_assessed"]) == ("all", 2000, 0)
    assert found["pr_auc_interval"][0] < found["pr_auc"] < found["pr_auc_interval"][1]
    assert found["pr_auc"] > 0.75


def test_every_output_format_has_a_line_for_each_row(tmp_path):
    path = written(tmp_path, [payment(), payment(amount="=1+1"), payment(amount=-1)])
    rows = pl.read_csv(run("score", "card", path, "--format=csv").stdout.encode()).to_dicts()
    assert [row["action"] for row in rows] == ["ACTION_APPROVE", None, None]
    assert json.loads(rows[1]["error"])["field"] == "amount"
    table = (result := run("score", "card", path)).stdout.splitlines()
    assert "Rows with an error: 1. The first is row 2, amount" in result.stderr
    assert len(table) == 4 and "not a finite number" in table[2] and "refund" in table[3]


def test_a_date_alone_is_not_midnight_and_a_compact_time_is_not_milliseconds(tmp_path):
    def second(*times):
        return scored("card", written(tmp_path, [payment(time=time, explain=True) for time in times]))[1]["features"]

    assert "hour" not in second("2024-03-04", "20240305")
    assert second("2024-03-04T00:00:00Z", "2024-03-05T00:00:00Z")["hour"] == 0
    assert second(202401031405, 20240131140530)["seconds_since_1"] == 28 * 86_400 + 30


def test_a_repeat_with_another_label_is_not_passed_over(tmp_path):
    with pytest.raises(InvalidInput, match="row 2, transaction_id"):
        run("backtest", written(tmp_path, [payment(transaction_id="1", label=label) for label in (0, 1)]))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_offset_gives_the_local_hour_unless_a_zone_is_named(card, tmp_path):
    rows = [
        payment(card_id="a", time="2026-03-02T15:30:00-08:00"),
        payment(card_id="b", time="2026-03-02T15:30:00.25+05:30"),
        payment(card_id="c", time="2026-03-02T15:30:00-08:00", time_zone="Europe/Paris"),
        payment(card_id="d", time="2026-03-02T15:30:00Z"),
    ]
    spelled = [payment(time=time) for time in ("2026-03-02 15:30:00-08", "2 Mar 2026 3:30 PM PST")]
    from_file = scored("card", written(tmp_path, [row | {"explain": True} for row in rows + spelled]))
    assert [reply["features"]["hour"] for reply in from_file] == [15, 15, 0, 15, 15, 15]
    assert [card.score(**row).features["hour"] for row in rows] == [15, 15, 0, 15]


def up_to_today(frame):
    """As an export would have it: the chargebacks of the last month have not arrived."""
    time = pl.col("time").str.to_datetime(time_zone="UTC")
    time = datetime.now(UTC) - (time.max() - time) * 3
    disputed = time < datetime.now(UTC) - timedelta(days=80)
    return frame.with_columns(time=time, label=pl.col("label") * disputed)


def test_recent_payments_without_a_dispute_are_not_taken_for_good(tmp_path):
    frame = up_to_today(simulated_payments(3000))
    frame.write_parquet(path := tmp_path / "export.parquet")
    recent = int((frame["time"] > datetime.now(UTC) - timedelta(days=90)).sum())
    said = run("train", "card", path, "--set=trees=20", "--out", tmp_path / "model").stderr
    assert "inside the dispute window" in said and f"{recent:,} labelled payments" in said
    assert report("evaluate", "card", path, "--split=all")["rows"] == len(frame) - recent

    (tmp_path / "policy.yaml").write_text(
        "costs: {review: 1000000, false_decline: 150}\n"
        "rules: [{name: risky, when: amount > 90 && attributes.device_risk > 1, action: ACTION_DECLINE}]"
    )
    found = report("backtest", path, "--policy", tmp_path / "policy.yaml")
    frame.filter(frame["time"] <= datetime.now(UTC) - timedelta(days=90)).write_parquet(path)
    settled = report("backtest", path, "--policy", tmp_path / "policy.yaml")
    assert found["inside_dispute_window"] == recent
    assert [found[name] for name in ("cost", "good_declined")] == [settled[name] for name in ("cost", "good_declined")]
    assert found["cost"] < found["cost_of_approving_all"]
