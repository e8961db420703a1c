#!/usr/bin/env bash
# The experiments of "Multi-Strategy Improvement and Comparative Research on Data-Driven Social Network Construction in
# Edge-Deficient Scenarios for Social Bot Account Detection", on any labelled corpus with edges.
#
#   examples/graph-synthesis.sh ACCOUNTS.jsonl [FOLDER]    the output of `botkit unify`, or `demo`
#
# It prints Markdown tables, and keeps scores and figures in FOLDER. Settings, from the environment:
#   STUDIES   some of: table1 table2 table3 table4 ablations importances isolated
#   SEEDS     each seed has its own split, graphs and forests
#   SIZE      accounts to sample, or to simulate for `demo`
#   HIDDEN    for `isolated`: the shares of linked accounts that lose all their edges
#   TOPICS    more options for `complete-edges`, such as --base-url and --llm
set -euo pipefail

corpus=${1:?"name a file of accounts, or demo"}
out=${2:-graph-synthesis}
studies=${STUDIES:-table1 table2 table3 table4 ablations importances isolated}
seeds=${SEEDS:-42}
helper=$(dirname "$0")/graph_synthesis_steps.py

for study in $studies; do
  [[ $study =~ ^(table[1-4]|ablations|importances|isolated)$ ]] || { echo "there is no study $study" >&2; exit 2; }
done
mkdir -p "$out"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

step() { python "$helper" "$@"; }

if [[ $corpus == demo ]]; then
  corpus=$work/demo.jsonl
  botkit demo --quiet --emit --accounts "${SIZE:-1500}" --max-posts 6 -o "$corpus"
fi
for seed in $seeds; do
  botkit split "$corpus" --quiet --ratio 7:1:2 --seed "$seed" ${SIZE:+--sample "$SIZE"} | step prepare >"$work/real-$seed"
done

# row STUDY NAME STREAM [OPTIONS OF SYNTH-GRAPH]: a forest for each seed, on a synthetic graph if there are options.
row() {
  local study=$1 name=$2 stream=$3 seed
  shift 3
  for seed in $seeds; do
    local run="$work/$name-$seed" input="$work/$stream-$seed"
    if [[ ! -e $run.scores ]]; then
      echo "$name, seed $seed" >&2
      if (($#)); then
        botkit synth-graph "$input" --quiet --seed "$seed" --report "$out/$name-$seed.graph.jsonl" -o "$run" "$@"
        input=$run
      fi
      botkit train "$input" --quiet --with structure --method forest --seed "$seed" --name "$name" \
        --save "$run.model" -o "$run.scores"
    fi
    cat "$run.scores" >>"$work/$study.scores"
  done
}

# completed STUDY STRATEGIES: makes the stream of that name. It is false if the corpus cannot support them.
completed() {
  local study=$1 strategies=$2 seed
  for seed in $seeds; do
    # shellcheck disable=SC2086
    if ! botkit complete-edges "$work/real-$seed" --quiet --strategy "$strategies" --seed "$seed" ${TOPICS:-} \
      --validate --report "$work/recovered" -o "$work/$strategies-$seed" 2>"$work/said"; then
      grep "cannot support" "$work/said" >>"$work/$study.notes" || { cat "$work/said" >&2; exit 1; }
      return 1
    fi
    [[ $strategies == *,* ]] || cat "$work/recovered" >>"$work/$study.recovered"
  done
}

show() {
  local study=$1 title=$2
  printf '\n## %s\n\n' "$title"
  cp "$work/$study.scores" "$out/$study.scores.jsonl"
  botkit eval --quiet "$work/$study.scores" | tee "$out/$study.jsonl" | step metrics
  [[ ! -e $work/$study.recovered ]] || { echo; step recoveries <"$work/$study.recovered"; }
  [[ ! -e $work/$study.notes ]] || { echo; sort -u "$work/$study.notes"; }
}

table1() {
  printf '\n## Table 1. Humans and bots by degree\n\n'
  step degrees <"$corpus"
}

table2() {
  row table2 real real
  for degrees in attribute network non-isolated; do
    if [[ $degrees != attribute ]] || grep -q '"following"' "$work/real-${seeds%% *}"; then
      row table2 "chung-lu original, $degrees" real --method chung-lu --original --degrees "$degrees"
    else
      echo "no profile has follower counts, so there are no attribute degrees" >>"$work/table2.notes"
    fi
  done
  row table2 "rcmh original" real --original
  row table2 chung-lu real --method chung-lu
  row table2 rcmh real --method rcmh
  show table2 "Table 2. Ways of making the training graph"
}

table3() {
  local all=interest,mention,co-mention strategies
  row table3 real real
  for strategies in interest mention co-mention mention,co-mention $all; do
    if completed table3 "$strategies"; then row table3 "real + $strategies" "$strategies"; fi
  done
  if [[ -e $work/$all-${seeds##* } ]]; then
    row table3 "chung-lu after completion" $all --method chung-lu
    row table3 "rcmh after completion" $all --method rcmh
  fi
  show table3 "Table 3. Edge completion"
}

table4() {
  row table4 real real
  for strategy in link-trees link-ensemble link-gnn link-stacked; do
    if completed table4 $strategy; then row table4 "real + $strategy" $strategy; fi
  done
  show table4 "Table 4. Link prediction"
}

ablations() {
  row ablations rcmh real --method rcmh
  for off in importance balance density mixing; do
    row ablations "rcmh without $off" real --without $off
  done
  row ablations chung-lu real --method chung-lu
  for off in scaling mixing; do
    row ablations "chung-lu without $off" real --method chung-lu --without $off
  done
  show ablations "Ablations"
}

importances() {
  local seed=${seeds%% *}
  row importances real real
  row importances rcmh real --method rcmh
  printf '\n## Feature importances: test AUC lost when a feature is shuffled (seed %s)\n\n' "$seed"
  botkit embed "$work/real-$seed" --quiet --with structure -o "$work/features.npz"
  step importances "$work/features.npz" "$work/real-$seed.model" "$work/rcmh-$seed.model"
}

isolated() {
  local share seed
  row isolated real real
  row isolated rcmh real --method rcmh
  for share in ${HIDDEN:-0.2 0.4 0.6}; do
    for seed in $seeds; do
      step isolate "$share" "$seed" <"$work/real-$seed" >"$work/hidden-$share-$seed" 2>>"$work/isolated.notes"
    done
    row isolated "real, $share hidden" "hidden-$share"
    row isolated "rcmh, $share hidden" "hidden-$share" --method rcmh
  done
  show isolated "Isolated accounts"
}

for study in $studies; do $study; done | tee "$out/tables.md"
