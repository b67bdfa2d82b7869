#!/bin/sh
run=/tmp/0.1.0/runs/shards
echo "job $SLURM_JOB_ID on $SLURMD_NODENAME, CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES" >&2
# NFS may deny for a minute that a new file exists.
tries=0
while [ ! -e "$run/journal/manifest.json" ] && [ $((tries += 1)) -le 90 ]; do sleep 1; done
exec /tmp/gridrun/bin/gridrun work "$run" --shard "$((0 + SLURM_ARRAY_TASK_ID))/3" --submission 4dca1481
