#!/bin/bash
# Train five seeds, each across nodes; score each and their ensemble; write the spread to OUT/summary.csv.
#   sbatch slurm/train_ensemble.sh SHARDS OUT [options for dmmt train]
# Submitting it again goes on from where it stopped.
#SBATCH --job-name=dmmt-ensemble
#SBATCH --array=0-4
#SBATCH --nodes=2
#SBATCH --mincpus=4
#SBATCH --requeue
#SBATCH --signal=USR1@120
#SBATCH --open-mode=append
# shellcheck source=/dev/null
if [[ -f ${DMMT_SITE:=slurm/site.env} ]]; then source "$DMMT_SITE"; fi
set -euo pipefail
shards=${1:?usage: sbatch train_ensemble.sh SHARDS OUT} out=${2:?give an OUT folder}
shift 2

# A rank for each GPU, with its share of the cores.
per_node=${SLURM_GPUS_ON_NODE:-${SLURM_NTASKS_PER_NODE:-1}}
cores=$((SLURM_CPUS_ON_NODE / per_node))

# Training and scoring resume, so a step that loses a rank is tried again. 75 means saved and requeued.
ranks() {
    local code
    for _ in 1 2 3; do
        SLURM_CPUS_PER_TASK=$cores srun --ntasks=$((per_node * SLURM_JOB_NUM_NODES)) --ntasks-per-node="$per_node" \
            --cpus-per-task="$cores" --kill-on-bad-exit=1 dmmt "$@" && return || code=$?
        if ((code == 75)); then break; fi
    done
    return "$code"
}

run=$out/seed=$SLURM_ARRAY_TASK_ID
ranks train "$shards" --out "$run" --seed "$SLURM_ARRAY_TASK_ID" "$@"
ranks score "$shards" --model "$run" --out "$run/scores.csv"

# Whichever seed finishes last scores the ensemble.
exec 9>"$out/.ensemble.lock"
flock 9
members=()
for summary in "$out"/seed=*/scores.summary.json; do members+=(--model "$(dirname "$summary")"); done
if ((${#members[@]} >= 2 * SLURM_ARRAY_TASK_COUNT)); then
    ranks score "$shards" "${members[@]}" --out "$out/ensemble/scores.csv"
fi
dmmt gather "$out"
