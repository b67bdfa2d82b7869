#!/bin/bash
# A private Slurm on loopback, for tests. It needs no root.
#   slurm.sh up DIR             start it; then: export SLURM_CONF=DIR/slurm.conf
#   slurm.sh down DIR           cancel all jobs, and stop the daemons
#   slurm.sh start DIR DAEMON   restart slurmctld, n1, n2... after a test stopped it
# Settings: PORT (26817; it uses PORT to PORT + NODES), NODES (3), CPUS (2) and GPUS (2) for each
# node, and EXTRA (more lines for slurm.conf).
# DIR must be short, for a Unix socket. Each daemon's pid is in DIR/DAEMON.pid.
set -euo pipefail
export PATH=$PATH:/usr/sbin
cmd=${1:?up|down|start}; D=$(realpath -m "${2:?DIR}")
for v in $(compgen -e | grep -E '^(SLURM|SBATCH|SQUEUE|SINFO|SCANCEL)_' || true); do unset "$v"; done
export SLURM_CONF=$D/slurm.conf

# A pid is ours only if its command line names our folder.
ours() { grep -qaF -- "$D/" "/proc/$1/cmdline" 2>/dev/null; }
start() {
  if [ "$1" = slurmctld ]; then slurmctld -f "$SLURM_CONF"; else slurmd -f "$SLURM_CONF" -N "$1"; fi \
    </dev/null >>"$D/log/start.log" 2>&1
}
stop() {
  local f p i pids=()
  for f in "$@"; do
    if p=$(cat "$f" 2>/dev/null) && ours "$p" && kill "$p"; then pids+=("$p"); fi
  done
  for p in "${pids[@]}"; do
    for i in {1..200}; do ours "$p" || continue 2; sleep 0.05; done
    kill -9 "$p" || true
  done
}
down() {
  [ -f "$SLURM_CONF" ] || { echo "no cluster in $D" >&2; return 1; }
  local ids i
  if ours "$(cat "$D/slurmctld.pid" 2>/dev/null || echo 0)"; then  # jobs outlive slurmd: cancel first
    for i in {1..300}; do
      ids=$(squeue -ah -o %F | sort -u) || break
      [ -n "$ids" ] || break
      [ "$i" != 1 ] || xargs scancel <<<"$ids" || true
      sleep 0.1
    done
  fi
  stop "$D"/n[0-9]*.pid "$D/slurmctld.pid"
  stop "$D/munged.pid"
  if [ -n "$(find "$D/spool" -type s)" ]; then
    echo "warning: step sockets left in $D/spool; a slurmstepd may still run" >&2
  fi
}
case $cmd in
  down) down; exit ;;
  start) start "${3:?daemon}"; exit ;;
  up) ;;
  *) echo "usage: $0 up|down|start DIR" >&2; exit 2 ;;
esac

: "${PORT:=26817}" "${NODES:=3}" "${CPUS:=2}" "${GPUS:=2}" "${EXTRA:=}"
[[ $D =~ ^[A-Za-z0-9/._-]{2,70}$ ]] || { echo "DIR must be short and plain" >&2; exit 2; }
[ -z "$(ls -A "$D" 2>/dev/null)" ] || { echo "$D is not empty" >&2; exit 2; }
# No(Ctld)InAddrAny binds to what the HOST NAME resolves to, so that must be loopback.
addr=$(getent -s files ahostsv4 "$(uname -n)" | awk 'NR==1{print $1}') || true
[[ $addr == 127.* ]] || { echo "$(uname -n) is not loopback in /etc/hosts" >&2; exit 2; }
[ -z "$(ss -Hltn "sport >= :$PORT and sport <= :$((PORT + NODES))")" ] || { echo "ports busy; set PORT" >&2; exit 2; }
host=$(hostname -s); me=$(id -un)
umask 022
mkdir -p "$D"/{state,spool,log,dev}; chmod 755 "$D"
: >"$D/plugstack.conf"
# Must be character devices: with plain files CUDA_VISIBLE_DEVICES stays unset.
for ((g = 0; g < GPUS; g++)); do ln -s /dev/null "$D/dev/gpu$g"; done
cat >"$D/gres.conf" <<E
AutoDetect=off
Name=gpu File=$D/dev/gpu[0-$((GPUS - 1))]
E
{
  cat <<E
ClusterName=test
SlurmctldHost=$host($addr)
SlurmctldPort=$PORT
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$me
SlurmdUser=$me
AuthType=auth/munge
CredType=cred/munge
MailProg=/bin/true
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool/%n
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/%n.pid
SlurmctldLogFile=$D/log/slurmctld.log
SlurmdLogFile=$D/log/%n.log
PlugStackConfig=$D/plugstack.conf
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
JobCompType=jobcomp/filetxt
JobCompLoc=$D/log/jobcomp.txt
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
# Short timers: a requeued job waits for its credential to expire.
AuthInfo=socket=$D/munge.sock,cred_expire=5
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
KillWait=20
E
  for ((n = 1; n <= NODES; n++)); do
    echo "NodeName=n$n NodeHostname=$host NodeAddr=$addr Port=$((PORT + n)) CPUs=$CPUS RealMemory=4000 Gres=gpu:$GPUS"
  done
  echo "PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP"
  echo "$EXTRA"
} >"$SLURM_CONF"

trap 'echo "start failed:" >&2; tail -n 5 "$D"/log/*.log >&2; down' EXIT
(umask 077; head -c 128 /dev/urandom >"$D/munge.key")
munged --socket="$D/munge.sock" --key-file="$D/munge.key" --pid-file="$D/munged.pid" \
  --log-file="$D/log/munged.log" --seed-file="$D/munged.seed" --origin=127.0.0.1
start slurmctld
for i in {1..100}; do [ -z "$(ss -Hltn "sport = :$PORT")" ] || break; sleep 0.05; done
for ((n = 1; n <= NODES; n++)); do mkdir -p "$D/spool/n$n"; start "n$n"; done
end=$((SECONDS + 60))
until [ "$(sinfo -hN -p main -o %T 2>/dev/null | grep -cx idle)" = "$NODES" ]; do
  [ $SECONDS -lt $end ] || exit 1
  sleep 0.1
done
trap - EXIT
echo "export SLURM_CONF=$SLURM_CONF"
