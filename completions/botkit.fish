# Written by `make reference`. Put this file in ~/.config/fish/completions.
complete -c botkit -f -n __fish_use_subcommand -a 'datasets unify split summarize render complete-edges synth-graph embed train finetune fuse gnn starter score stress eval report export inspect demo'
complete -c botkit -n '__fish_seen_subcommand_from datasets' -l mirror -r
complete -c botkit -n '__fish_seen_subcommand_from datasets' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from datasets' -l debug
complete -c botkit -n '__fish_seen_subcommand_from datasets' -f -a 'list get cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from unify' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l posts -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l edges -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l labels -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l dataset -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l platform -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l observed-at -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l format -x -a 'botkit cresci bot-repository bot-repository-labels midterm-2018 fox8-23 pan pan-truth twibot-20 twibot-22 twibot-22-tables zeeschuimer x-graphql twitter-v1 twitter-v2 bluesky mastodon reddit table'
complete -c botkit -n '__fish_seen_subcommand_from unify' -l map -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l label-values -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l timezone -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l date-order -x -a 'dmy mdy ymd'
complete -c botkit -n '__fish_seen_subcommand_from unify' -l decimal-mark -x -a 'point comma'
complete -c botkit -n '__fish_seen_subcommand_from unify' -l encoding -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from unify' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from unify' -l debug
complete -c botkit -n '__fish_seen_subcommand_from split' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l ratio -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l folds -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l test -x -a 'cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from split' -l sample -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l domain-by -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l balance
complete -c botkit -n '__fish_seen_subcommand_from split' -l balance-all
complete -c botkit -n '__fish_seen_subcommand_from split' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from split' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from split' -l debug
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l encoder -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l base-url -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l api-key-env -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l concurrency -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l requests-per-minute -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l timeout -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l llm -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l dry-run
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l keep
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l no-cache
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l context
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l engine -x -a 'local ray'
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l address -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from summarize' -l debug
complete -c botkit -n '__fish_seen_subcommand_from render' -l input -x -a 'meta meta-summary meta-posts'
complete -c botkit -n '__fish_seen_subcommand_from render' -l template -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l max-chars -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l chat
complete -c botkit -n '__fish_seen_subcommand_from render' -l part -x -a 'train val test'
complete -c botkit -n '__fish_seen_subcommand_from render' -l context
complete -c botkit -n '__fish_seen_subcommand_from render' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from render' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from render' -l debug
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l strategy -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l relation -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l top -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l validate
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l hide -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l hide-by -x -a 'edge account'
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l report -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l encoder -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l base-url -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l api-key-env -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l concurrency -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l requests-per-minute -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l timeout -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l llm -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l no-cache
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from complete-edges' -l debug
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l method -x -a 'rcmh chung-lu'
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l accounts -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l original
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l without -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l degrees -x -a 'attribute network non-isolated'
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l sample -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l noise -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l keep-density
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l report -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from synth-graph' -l debug
complete -c botkit -n '__fish_seen_subcommand_from embed' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l with -x -a 'profile meta text graph structure activity neighbours prompt llm'
complete -c botkit -n '__fish_seen_subcommand_from embed' -l encoder -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l clean
complete -c botkit -n '__fish_seen_subcommand_from embed' -l no-clean
complete -c botkit -n '__fish_seen_subcommand_from embed' -l walks -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l walk-length -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l window -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l p -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l q -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l model -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l base-url -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l api-key-env -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l concurrency -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l requests-per-minute -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l timeout -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l engine -x -a 'local ray'
complete -c botkit -n '__fish_seen_subcommand_from embed' -l address -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from embed' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from embed' -l debug
complete -c botkit -n '__fish_seen_subcommand_from train' -l method -x -a 'auto catboost xgboost forest svm tree adaboost logistic mlp stump'
complete -c botkit -n '__fish_seen_subcommand_from train' -l with -x -a 'profile meta text graph structure activity neighbours prompt llm'
complete -c botkit -n '__fish_seen_subcommand_from train' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l save -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l force
complete -c botkit -n '__fish_seen_subcommand_from train' -l folds -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l only-fold -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l leave-out -x -a 'dataset cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from train' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l seeds -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l explain
complete -c botkit -n '__fish_seen_subcommand_from train' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l context
complete -c botkit -n '__fish_seen_subcommand_from train' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from train' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from train' -l debug
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l preset -x -a 'small paper'
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l base -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l input -x -a 'meta meta-summary meta-posts'
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l template -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l plain
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l lambda-adv -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l lambda-con -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l lambda-grl -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l temperature -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l latent-size -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l lora-rank -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l lora-layers -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l epochs -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l batch-size -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l accumulate -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l learning-rate -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l max-length -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l round-numbers
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l exact-numbers
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l quantize -x -a '4bit'
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l precision -x -a 'fp32 bf16 fp16'
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l gradient-checkpointing
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l resume
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l checkpoints -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l checkpoint-every -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l log -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l save -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l force
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l folds -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l only-fold -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l leave-out -x -a 'dataset cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l seeds -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l explain
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l context
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from finetune' -l debug
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l method -x -a 'catboost xgboost forest svm tree adaboost logistic mlp stump'
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l with -x -a 'profile meta text graph structure activity neighbours prompt llm'
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l without -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l reducer -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l dimensions -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l neighbors -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l min-dist -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l encoder -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l emit-features -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l save -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l force
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l folds -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l only-fold -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l leave-out -x -a 'dataset cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l seeds -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l explain
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l context
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from fuse' -l debug
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l method -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l with -x -a 'profile meta text graph structure activity neighbours prompt llm'
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l no-messages
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l hidden -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l layers -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l dropout -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l neighbors -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l batch-size -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l learning-rate -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l epochs -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l patience -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l save -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l force
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l folds -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l only-fold -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l leave-out -x -a 'dataset cresci-2015 cresci-2017 gilani-2017 cresci-stock-2018 cresci-rtbust-2019 botometer-feedback-2019 political-bots-2019 pronbots-2019 vendor-purchased-2019 botwiki-2019 verified-2019 midterm-2018 celebrity-2019 twibot-20 twibot-22 fox8-23'
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l seeds -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l explain
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l context
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from gnn' -l debug
complete -c botkit -n '__fish_seen_subcommand_from starter' -l from -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l mirror -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l save -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l force
complete -c botkit -n '__fish_seen_subcommand_from starter' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from starter' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from starter' -l debug
complete -c botkit -n '__fish_seen_subcommand_from score' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l model -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l max-fpr -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l explain
complete -c botkit -n '__fish_seen_subcommand_from score' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l context
complete -c botkit -n '__fish_seen_subcommand_from score' -l zero-shot
complete -c botkit -n '__fish_seen_subcommand_from score' -l input -x -a 'meta meta-summary meta-posts'
complete -c botkit -n '__fish_seen_subcommand_from score' -l template -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l base-url -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l api-key-env -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l concurrency -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l requests-per-minute -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l timeout -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l llm -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l no-cache
complete -c botkit -n '__fish_seen_subcommand_from score' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l engine -x -a 'local ray'
complete -c botkit -n '__fish_seen_subcommand_from score' -l address -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from score' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from score' -l debug
complete -c botkit -n '__fish_seen_subcommand_from stress' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l model -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l noise -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l camouflage -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l without -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l only -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l name -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l context
complete -c botkit -n '__fish_seen_subcommand_from stress' -l base-url -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l api-key-env -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l concurrency -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l requests-per-minute -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l timeout -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from stress' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from stress' -l debug
complete -c botkit -n '__fish_seen_subcommand_from eval' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l labels -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l threshold -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l prevalence -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l by -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l paired
complete -c botkit -n '__fish_seen_subcommand_from eval' -l table
complete -c botkit -n '__fish_seen_subcommand_from eval' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from eval' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from eval' -l debug
complete -c botkit -n '__fish_seen_subcommand_from report' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l labels -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l model -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l threshold -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l title -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l max-rows -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from report' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from report' -l debug
complete -c botkit -n '__fish_seen_subcommand_from export' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from export' -l to -x -a 'graphml edges csv'
complete -c botkit -n '__fish_seen_subcommand_from export' -l scores -r
complete -c botkit -n '__fish_seen_subcommand_from export' -l outside
complete -c botkit -n '__fish_seen_subcommand_from export' -l excel
complete -c botkit -n '__fish_seen_subcommand_from export' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from export' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from export' -l debug
complete -c botkit -n '__fish_seen_subcommand_from inspect' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from inspect' -l table
complete -c botkit -n '__fish_seen_subcommand_from inspect' -l rejects -r
complete -c botkit -n '__fish_seen_subcommand_from inspect' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from inspect' -l debug
complete -c botkit -n '__fish_seen_subcommand_from demo' -l output -r
complete -c botkit -n '__fish_seen_subcommand_from demo' -l accounts -r
complete -c botkit -n '__fish_seen_subcommand_from demo' -l emit
complete -c botkit -n '__fish_seen_subcommand_from demo' -l max-posts -r
complete -c botkit -n '__fish_seen_subcommand_from demo' -l seed -r
complete -c botkit -n '__fish_seen_subcommand_from demo' -l jobs -r
complete -c botkit -n '__fish_seen_subcommand_from demo' -l quiet
complete -c botkit -n '__fish_seen_subcommand_from demo' -l debug
