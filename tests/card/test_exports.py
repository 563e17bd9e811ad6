"""Payments and disputes as processors, banks and spreadsheets export them. The rows are made up."""

import json
from pathlib import Path

import polars as pl
import pytest

from fourtell.card.v1.card_pb2 import OUTCOME_AUTHORISED, OUTCOME_DECLINED
from fourtell.decisions.labels import labels
from fourtell.errors import InvalidInput
from fourtell_card.files.reading import read_payments
from fourtell_cli.reading import FileOptions, table_for
from harness.samples import at
from tests.support.card import simulated_payments
from tests.support.commands import report, run, scored

EXPORTS = Path(__file__).with_name("exports")
CLEAN = EXPORTS / "clean.csv"
BURST = slice(14, 18)
# The files that must give just what the clean one gives.
ALIKE = ["amount-signs", "amount-trailing-minus", "date-serial", "excel-cp1252", "totals-row"]
ALL = sorted(path.stem for path in EXPORTS.iterdir())


@pytest.fixture(autouse=True)
def rates(monkeypatch):
    monkeypatch.setenv("FOURTELL_CARD_RATES", json.dumps({"JPY": 1 / 150}))


def options_for(name):
    return ["--read=debits=negative"] if name == "debits-negative" else []


def payments_in(path, **options):
    file = read_payments(table_for("card", path, FileOptions(**options)), "USD", None)
    file.table.require_clean()
    return file


def written(tmp_path, text, name="export.csv"):
    (tmp_path / name).write_text(text.lstrip())
    return tmp_path / name


@pytest.mark.parametrize("name", ALL)
def test_every_export_holds_the_clean_files_cards_amounts_and_hours(name):
    clean = payments_in(CLEAN).payments
    file = payments_in(EXPORTS / f"{name}.csv", read_as=["debits=negative"] * len(options_for(name)))
    rows = {"stripe": [*range(18), 19], "newest-first-dates": list(range(20))[::-1]}.get(name, list(range(20)))
    assert file.payments.amount == pytest.approx(clean.amount[rows], abs=0.01)
    cards = file.payments.keys("card")
    assert len(set(zip(cards, clean.keys("card")[rows], strict=True))) == len(set(cards)) == 2
    assert (abs(file.payments.time - clean.time[rows]) < 86_400e6).all()
    if name != "newest-first-dates":
        assert file.payments.hour == pytest.approx(clean.hour[rows])


def test_every_export_is_scored_and_its_burst_is_held(tmp_path):
    def probabilities(results):
        return [row.get("fraud_probability") for row in results]

    clean = scored("card", CLEAN)
    for name in set(ALL) - {"newest-first-dates"}:
        results = scored("card", EXPORTS / f"{name}.csv", *options_for(name))
        assert len(results) == (19 if name == "stripe" else 20) and not any("error" in row for row in results), name
        assert [row["action"] for row in results[BURST]] == [row["action"] for row in clean[BURST]], name
        assert name not in ALIKE or probabilities(results) == probabilities(clean), name
    assert clean[17]["action"] != "ACTION_APPROVE"
    header, *rows = (EXPORTS / "newest-first-dates.csv").read_text().splitlines()
    oldest_first = scored("card", written(tmp_path, "\n".join([header, *rows[::-1]])))
    assert scored("card", EXPORTS / "newest-first-dates.csv") == oldest_first[::-1]


def test_every_export_is_evaluated_backtested_and_backfilled(tmp_path):
    for name in ALL:
        header, *rows = (EXPORTS / f"{name}.csv").read_bytes().splitlines()
        frauds = range(2, 6) if name == "newest-first-dates" else range(14, 18)
        labelled = [row + (b",1" if number in frauds else b",0") for number, row in enumerate(rows)]
        (path := tmp_path / f"{name}.csv").write_bytes(b"\n".join([header + b",verdict", *labelled]))
        options = [*options_for(name), "--map=label=verdict"]
        backtest = report("backtest", path, *options)
        assert (backtest["payments"], backtest["frauds"]) == (19, 4), name
        assert report("evaluate", "card", path, *options)["rows"] == 19, name
        added = run("card", "backfill", path, f"--namespace={name}", *options).stdout.split()
        assert added[2:] == ["payments_added", "19" if name == "stripe" else "20", "labels_added", "4"], name


def test_a_command_says_what_it_read_and_fails_if_every_row_does(tmp_path):
    result = run("score", "card", EXPORTS / "stripe.csv", "--drop=Status", "--format=csv")
    for said in ("19 rows, Stripe's", "card_id (Card Fingerprint", "2 March 2026, 09:15:00 UTC", "42.5 USD"):
        assert said in result.stderr
    assert "Not used: Amount Refunded" in result.stderr and result.stdout.startswith("id,transaction_id,")
    with pytest.raises(InvalidInput, match=r"no row.*row 2, time: is not a date.*`soon`"):
        scored("card", written(tmp_path, "card_id,amount,time\na,1,soon\nb,2,later\n"))
    with pytest.raises(InvalidInput, match="signs look reversed"):
        run("card", "backfill", EXPORTS / "debits-negative.csv")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("card_id,amount,Paid On\na,1,2026-03-02 09:15\n", "--map 'time=Paid On'"),
        ("card_id,amount,auth_ts\na,1,1772442900\n", "--map time=auth_ts"),
        ("card_id,amount,date,Uhrzeit\na,1,2026-03-02,09:15\n", "--map time=Uhrzeit"),
        ("card_id,amount,time,paid_in\na,1,2026-03-02,jpy\n", "--map currency=paid_in"),
        ("customer_id,amount,time,pmFingerprint\na,1,2026-03-02,x\n", "--map card_id=pmFingerprint"),
        ("User,Card,amount,time\nann,0,1,2026-03-02\nbo,0,1,2026-03-02\n", "--map card_id=User+Card"),
        (
            "card_id,amount,time,fingerprint\n" + "".join(f"pm_{number},1,2026-03-02,a\n" for number in range(12)),
            "--map card_id=fingerprint",
        ),
        ("amount,time,Card No.\n1,2026-03-02,x\n", "--map 'card_id=Card No.'"),
    ],
)
def test_a_column_that_looks_like_an_unread_field_is_named_with_its_map(tmp_path, text, advice):
    with pytest.raises(InvalidInput) as refusal:
        scored("card", path := written(tmp_path, text))
    assert advice in str(refusal.value)
    assert "error" not in scored("card", path, "--map", advice.removeprefix("--map ").strip("'"))[0]


def test_columns_that_only_resemble_a_field_are_let_through(tmp_path):
    header = "customer_id,amount,date,post_date,card_country,card_brand,device_fingerprint,time_on_site"
    assert "error" not in scored("card", written(tmp_path, f"{header}\na,1,2026-03-02,2026-03-03,USA,visa,x,35\n"))[0]


STRIPE = """
id,Created date (UTC),Amount,Amount Refunded,Currency,Converted Amount,Fee,Status,Card Fingerprint,Card Brand,Customer ID,Dispute Date (UTC),Dispute Reason,Dispute Status,plan (metadata)
ch_1,2024-03-01 10:00:00,"1,200.50",0.00,usd,1200.50,35.10,Paid,fp_a,Visa,cus_1,2024-04-01 10:00:00,fraudulent,lost,gold
ch_2,2024-03-02 10:00:00,3000,0,jpy,20.00,0.90,Paid,fp_b,Visa,cus_1,2024-04-02 10:00:00,product_not_received,lost,gold
ch_3,2024-03-03 10:00:00,5.00,0.00,usd,5.00,0.00,Failed,fp_c,Visa,cus_1,,,,
ch_4,2024-03-04 10:00:00,6.00,0.00,usd,6.00,0.40,Paid,fp_a,Visa,,2024-04-03 10:00:00,fraudulent,won,
py_5,2024-09-05 10:00:00,7.00,0.00,usd,7.00,0.40,Paid,,,cus_2,,,,
"""  # noqa: E501


def test_stripes_dispute_columns_are_labels_and_nothing_learned_later_is_an_attribute(tmp_path):
    file = payments_in(written(tmp_path, STRIPE))
    assert file.given["card_id"].to_list() == ["fp_a", "fp_b", "fp_c", "fp_a", "cus_2"]
    assert file.payments.amount == pytest.approx([1200.5, 20, 5, 6, 7])
    assert file.settled_labels() == pytest.approx([1, 0, float("nan"), 0, float("nan")], nan_ok=True)
    assert file.outcomes().tolist() == [OUTCOME_AUTHORISED] * 2 + [OUTCOME_DECLINED] + [OUTCOME_AUTHORISED] * 2
    assert set(file.payments.attributes) == {"card_brand", "plan_(metadata)"}


def test_stripes_charge_objects_are_in_minor_units(tmp_path):
    charges = [
        {"id": f"ch_{number}", "amount": amount, "amount_refunded": 0, "currency": currency, "created": 1709287200}
        | {"customer": "cus_1", "payment_method_details": {"card": {"fingerprint": f"fp_{number}"}}}
        for number, (amount, currency) in enumerate([(4250, "usd"), (3000, "jpy")])
    ]
    file = payments_in(written(tmp_path, json.dumps({"object": "list", "data": charges}), "charges.json"))
    assert (file.given["card_id"].to_list(), file.given["amount"].to_list()) == (["fp_0", "fp_1"], [42.5, 3000])
    assert not file.payments.attributes


PAYPAL = """
"Date","Time","TimeZone","Name","Type","Status","Currency","Gross","Fee","Net","From Email Address","To Email Address","Transaction ID","Balance Impact"
"13/03/2024","22:10:00","CET","A","Express Checkout Payment","Completed","USD","1.015,00","-0,50","1.014,50","a@example.org","shop@example.org","1A","Credit"
"13/03/2024","22:10:00","CET","A","Shopping Cart Item","Completed","USD","1.015,00","","","a@example.org","shop@example.org","1A",""
"14/03/2024","09:00:00","CET","A","Payment Hold","Pending","USD","-1.014,50","0,00","-1.014,50","","","2B","Debit"
"15/03/2024","09:00:00","CET","","General Currency Conversion","Completed","USD","20,00","0,00","20,00","","","3C","Credit"
"16/03/2024","09:00:00","CET","","General Withdrawal","Completed","USD","-900,00","0,00","-900,00","shop@example.org","","4D","Debit"
"02/04/2024","09:30:00","CEST","A","Payment Refund","Completed","USD","-15,00","0,00","-15,00","shop@example.org","a@example.org","5E","Debit"
"""  # noqa: E501
ADYEN_RECEIVED = """
Company Account,Merchant Account,Psp Reference,Merchant Reference,Payment Method,Creation Date,TimeZone,Currency,Amount,Type,Shopper PAN,Issuer Id,Acquirer Response,Shopper Reference
Co,Shop,8815302345678901,order-1,visa,2024-03-13 22:10:00,CET,USD,1015.00,AuthorisedPending,0042,411111,APPROVED,s1
Co,Shop,8815302345678902,order-2,ideal,2024-04-02 09:30:00,CEST,USD,15.00,Received,,,APPROVED,s2
"""  # noqa: E501
ADYEN_ACCOUNTING = """
Merchant Account,Psp Reference,Booking Date,TimeZone,Main Currency,Main Amount,Record Type,Payment Currency,Received (PC),Authorised (PC),Captured (PC),Shopper Reference
Shop,P1,2024-03-13 22:10:00,CET,EUR,930.00,Received,USD,1015.00,,,s1
Shop,P1,2024-03-13 22:10:00,CET,EUR,930.00,Authorised,USD,-1015.00,1015.00,,s1
Shop,P1,2024-03-14 01:00:00,CET,EUR,930.00,SentForSettle,USD,,-1015.00,1015.00,s1
Shop,P2,2024-04-02 09:30:00,CEST,EUR,14.00,Authorised,USD,-15.00,15.00,,s2
"""  # noqa: E501
STATEMENT = """
Transaction Date,Posted Date,Card,Description,Category,Debit,Credit
2024-03-13 22:10 +01:00,2024-03-14,7,Shop,Fuel,"1,015.00",
2024-04-02 09:30 +02:00,2024-04-03,7,Shop,Fuel,,15.00
"""


@pytest.mark.parametrize(
    ("text", "cards", "second_amount"),
    [
        (PAYPAL, ["a@example.org", "shop@example.org"], -15),
        (ADYEN_RECEIVED, ["411111 0042", "s2"], 15),
        (ADYEN_ACCOUNTING, ["s1", "s2"], 15),
        (STATEMENT, ["7", "7"], -15),
    ],
    ids=["paypal", "adyen", "adyen-accounting", "statement"],
)
def test_only_a_reports_payments_are_read_at_their_local_times(tmp_path, text, cards, second_amount):
    payments = (file := payments_in(written(tmp_path, text))).payments
    assert (file.given["card_id"].to_list(), payments.amount.tolist()) == (cards, [1015, second_amount])
    assert payments.time.astype("datetime64[us]").astype("datetime64[m]").astype(str).tolist() == [
        "2024-03-13T21:10",
        "2024-04-02T07:30",
    ]
    assert payments.hour.astype(int).tolist() == [22, 9] and set(payments.attributes) <= {"payment_method", "type"}


def test_a_payment_in_the_hour_that_comes_twice_is_read(tmp_path):
    file = payments_in(written(tmp_path, "card_id,amount,time,tz\na,1,2024-10-27 02:30,europe/paris\n"))
    assert file.payments.hour.tolist() == [2]


# In each, t15 and t16 are fraud, t17 was won, t03 is not about fraud, and no payment has the id t99.
DISPUTES = {
    "plain": """
dispute_id,charge_id,reason,created,status
d1,t15,fraudulent,2026-04-20T10:00:00Z,lost
d2,t16,10.4,2026-04-21T10:00:00Z,
d3,t17,fraudulent,2026-04-22T10:00:00Z,won
d4,t03,non-fraud: duplicate,2026-12-20T10:00:00Z,lost
d5,t99,fraudulent,2026-12-21T10:00:00Z,lost
""",
    "stripe": """
id,Dispute Created (UTC),Charge Created (UTC),Dispute Amount,Charge ID,Reason,Status
du_1,2026-04-20 10:00,2026-03-25 22:41,1049.99,t15,fraudulent,lost
du_2,2026-04-21 10:00,2026-03-25 22:55,1210.50,t16,unrecognized,needs_response
du_3,2026-04-22 10:00,2026-03-25 23:12,987.25,t17,fraudulent,won
du_4,2026-04-23 10:00,2026-03-05 18:05,63.75,t03,product_not_received,lost
du_5,2026-12-21 10:00,2026-03-05 18:05,63.75,t99,fraudulent,lost
""",
    "paypal": """
All dispute cases

Case ID,Case reason,Case filing date,Disputed transaction ID,Case status,Final Case Outcome
PP-1,Unauthorized,2026/04/20 03:00:00 -0700,t15,Resolved,Lost
PP-2,Unauthorized,2026/04/21 03:00:00 -0700,t16,Open,
PP-3,Unauthorized,2026/04/22 03:00:00 -0700,t17,Resolved,Won
PP-4,Item not received,2026/04/23 03:00:00 -0700,t03,Resolved,Lost
PP-5,Unauthorized,2026/12/21 03:00:00 -0700,t99,Resolved,Lost
""",
    "adyen": """
Psp Reference,Record Date,Record Date TimeZone,Record Type,Dispute Reason,CB Reason Code
t15,2026-04-25 12:00:00,CEST,Chargeback,Other Fraud-Card Absent Environment,10.4
t15,2026-04-20 12:00:00,CEST,NotificationOfFraud,,
t16,2026-04-21 12:00:00,CEST,Chargeback,No Cardholder Authorisation,4837
t17,2026-04-22 12:00:00,CEST,Chargeback,,4837
t17,2026-05-22 12:00:00,CEST,ChargebackReversed,,4837
t03,2026-04-23 12:00:00,CEST,Chargeback,Merchandise/Services Not Received,13.1
t99,2026-12-21 12:00:00,CET,Chargeback,,4837
""",
}


@pytest.mark.parametrize("processor", DISPUTES)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_disputes_become_labels_and_an_unknown_id_stops_nothing(
    processor, database, database_url, tmp_path, monkeypatch
):
    disputes = written(tmp_path, DISPUTES[processor])
    file = payments_in(CLEAN, disputes=disputes)
    assert file.settled_labels().tolist() == [number in (14, 15) for number in range(20)]
    assert file.label_times(7)[14:16].astype("datetime64[us]").astype("datetime64[h]").astype(str).tolist() == [
        "2026-04-20T10",
        "2026-04-21T10",
    ]
    assert any("left out: 1 (t99)" in note for note in file.table.notes.said)

    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    run("card", "backfill", CLEAN)
    for _ in range(2):
        with pytest.raises(InvalidInput, match="1 labels were refused, and the others are stored"):
            run("card", "label", disputes)
    with database.reading() as connection:
        stored = sorted((row.label, row.source) for row in connection.execute(labels.select()))
    assert stored == [("fraud", "chargeback"), ("fraud", "chargeback"), ("good", "chargeback reversal")]


def test_a_payment_is_not_good_unless_its_disputes_had_time_to_reach_the_file(tmp_path):
    disputes = written(tmp_path, "Order,Opened\nt15,2026-06-10\n")
    file = payments_in(CLEAN, disputes=disputes, mapped=["disputes.transaction_id=Order", "disputes.known_time=Opened"])
    assert file.inside_dispute_window().tolist() == [False] * 5 + [True] * 15
    with pytest.raises(InvalidInput, match="no dispute about fraud whose id"):
        payments_in(CLEAN, disputes=written(tmp_path, "charge_id\nother\n"))
    with pytest.raises(InvalidInput, match="has labels of its own"):
        payments_in(EXPORTS / "totals-row.csv", disputes=disputes)


def test_a_bundle_reads_files_as_its_training_file_was_read(tmp_path):
    payments = simulated_payments(1500).select("transaction_id", "card_id", "time", "amount", "label")
    odd = payments.select(
        "transaction_id", Konto="card_id", Wann="time", Betrag=(pl.col("amount") * -100).round(), Betrug="label"
    )
    payments.write_csv(plain := tmp_path / "plain.csv")
    odd.with_columns(Kurs=pl.lit("CHF")).write_csv(own := tmp_path / "own.csv")
    mapped = [f"--map={pair}" for pair in ("card_id=Konto", "time=Wann", "amount=Betrag", "label=Betrug")]
    options = [*mapped, "--read=units=minor", "--read=debits=negative", "--drop=Kurs"]
    run("train", "card", own, "--out", model := tmp_path / "model", *options)
    assert report("backtest", own, "--model", model) == report("backtest", plain, "--model", model)
    assert "1500" in run("card", "backfill", own, "--model", model).stdout
    unlabelled = written(tmp_path, f"transaction_id,Konto,Wann,Betrag\nt1,a,{at()},-4250\n")
    assert "is read as 42.5 USD" in run("score", "card", unlabelled, "--model", model).stderr
