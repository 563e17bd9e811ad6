#!/usr/bin/env bash
# Measures every figure in docs/ again, into one file each: benchmarks/figures.sh DATA OUT
# docs/results/data.md has the layout of DATA. It takes about three hours on two cores; leave the machine idle.
set -euo pipefail
data=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH

measure() {
  echo "== $1" >&2
  "${@:2}" >"$out/$1.txt"
}

sparkov=("$data/card/sparkov_transactions.parquet" --set validation_from=2020-03-01 --set test_from=2020-07-01)
handbook=("$data/card/handbook_transactions.parquet" --drop TX_FRAUD_SCENARIO
  --set validation_from=2018-07-08 --set test_from=2018-08-01 --set gap_days=7)
ulb=("$data/card/ulb_creditcard.parquet" --set validation_from=120396 --set test_from=145248)

card() {
  fourtell train card "${@:2}" --out "$out/models/$1"
  measure "card-$1" fourtell evaluate card "$2" --model "$out/models/$1"
}

python -m benchmarks.card_sets "$data/card" "$out"
export FOURTELL_CARD_RATES='{"EUR": 1.1, "GBP": 1.3, "JPY": 0.0067}' FOURTELL_CARD_DISPUTE_DAYS=0
for set in psp ecommerce sparkov-start handbook-start; do
  measure "card-starter-$set" fourtell evaluate card "$out/$set.parquet" --split all
done
card psp "$out/psp.parquet"
card ecommerce "$out/ecommerce.parquet"
card sparkov "${sparkov[@]}"
card handbook "${handbook[@]}"
card ulb "${ulb[@]}"

for protocol in published honest; do
  measure "bert-lstm-$protocol" fourtell reproduce bert-lstm "${sparkov[@]}" --protocol $protocol
  measure "deep-ensemble-$protocol" fourtell reproduce deep-ensemble "${ulb[@]}" --protocol $protocol \
    --set forest_trees=10
  measure "xgboost-gru-$protocol" fourtell reproduce xgboost-gru "$data/ponzi/contracts.parquet" --protocol $protocol
  measure "cnn-bilstm-$protocol" fourtell reproduce cnn-bilstm "$data"/sentiment/gold_news.* --protocol $protocol \
    --set "volatility=$data/sentiment/vix_daily.csv.gz"
  measure "cu-gwo-$protocol" fourtell reproduce cu-gwo-ensemble "$data"/sarcasm/mustard.jsonl* --protocol $protocol
done

for name in tfns sentfin finentity phrasebank; do
  measure "sentiment-$name" fourtell evaluate sentiment "$data/sentiment/$name".*
done
for file in "$data"/sarcasm/*.jsonl* benchmarks/data/market_posts.csv; do
  measure "sarcasm-$(basename "${file%%.[jc]s*}")" fourtell evaluate sarcasm "$file"
done
measure sarcasm-sober python -m benchmarks.sarcasm sober "$data"
measure sarcasm-encoders python -m benchmarks.sarcasm encoders "$data" sentence-transformers/all-MiniLM-L{6,12}-v2 \
  intfloat/e5-small-v2 distilbert/distilroberta-base FacebookAI/roberta-base
measure sentiment-drift python -m benchmarks.sentiment drift "$data" --plot "$out/adaptation.svg"
measure sentiment-mentions python -m benchmarks.sentiment_index mentions "$data"
measure sentiment-export python -m benchmarks.sentiment_index export
measure sentiment-sarcasm python -m benchmarks.sentiment sarcasm "$data"
measure sarcasm-transfer python -m benchmarks.sarcasm transfer "$data"

measure ponzi fourtell evaluate ponzi "$data/ponzi/contracts.parquet"
for part in quality speed fuzz; do
  measure "ponzi-$part" python -m benchmarks.ponzi $part "$data/ponzi"
done
measure ponzi-compiled python -m benchmarks.ponzi compiled

measure card-store python -m benchmarks.card_store
measure speed-start python -m benchmarks.speed start
measure speed-files python -m benchmarks.speed files "${sparkov[0]}"
measure bench python -m benchmarks.bench
measure overload python -m benchmarks.overload
measure drill python -m harness.drill
