#!/usr/bin/env bash
# What a base install must do, with the `botkit` that is on PATH. It writes in the current folder.
set -euo pipefail

botkit --help > help.txt
botkit demo --emit --accounts 300 --max-posts 3 -o labelled.jsonl.zst
printf '%s\n' id,handle,followers,following,posts,likes,created_at,observed_at \
    1001,news_4u,12,900,51200,0,2021-02-03,2023-06-30 1002,ada,340,280,1900,4100,2014-05-06,2023-06-30 > export.csv

botkit unify labelled.jsonl.zst | botkit train --save model | botkit eval > figures.jsonl
botkit unify export.csv | botkit score --model model --explain | tee scores.jsonl | botkit report > report.html
grep -q '"dataset":"all".*"auc":[01]' figures.jsonl
grep -q '"handle":"news_4u".*"prediction":"' scores.jsonl
grep -q "$(basename model/*/)" report.html
