#!/usr/bin/env bash
# Learns from a table of your own. The tables here are simulated: put yours in their place.
set -euo pipefail

botkit demo --accounts "${1:-600}" --emit > simulated.jsonl
{
    echo 'User ID,Screen Name,Fans,Following,Tweets,Reports'
    jq -r '[.id, .profile.handle, .profile.followers, .profile.following, .profile.posts, .profile.listed] | @csv' simulated.jsonl
} > accounts.csv
{
    echo 'user_id,is_bot'
    jq -r '[.id, if .label == "bot" then "yes" else "no" end] | @csv' simulated.jsonl
} > labels.csv

# stderr shows how the columns were understood. --map corrects that, and other columns are kept under `extra`.
botkit unify accounts.csv --labels labels.csv --map followers=Fans -o accounts.jsonl
botkit inspect accounts.jsonl --table
botkit train accounts.jsonl --with profile,extra.reports --folds 3 | botkit eval --table
