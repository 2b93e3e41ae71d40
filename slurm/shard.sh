#!/bin/bash
# Shard reactions with a rank on each core. Submitting it again goes on from where it stopped.
#   sbatch slurm/shard.sh FILE... --out DIR [options for dmmt shard]
#SBATCH --job-name=dmmt-shard
#SBATCH --ntasks=8
#SBATCH --mem-per-cpu=1G
#SBATCH --requeue
#SBATCH --signal=USR1@60
#SBATCH --open-mode=append
# shellcheck source=/dev/null
if [[ -f ${DMMT_SITE:=slurm/site.env} ]]; then source "$DMMT_SITE"; fi
export CUDA_VISIBLE_DEVICES=
exec srun --kill-on-bad-exit=1 dmmt shard "$@"
