#!/usr/bin/env bash
# Runs its arguments beside a Slurm cluster of two nodes on loopback, kept in the current folder.
# It has network and process namespaces of its own, so nothing else can reach it or outlive it.
set -euo pipefail
if [[ $$ != 1 ]]; then
    # Slurm's daemons run only as root.
    ((EUID == 0)) || exec sudo -E env PATH="$PATH" bash "$0" "$@"
    exec unshare --net --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
ip link set lo up
# Slurm resolves no address on a machine that has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p slurm/state slurm/a slurm/b
export SLURM_CONF=$PWD/slurm/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$PWD/slurm/socket
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$PWD/slurm/state
SlurmdSpoolDir=$PWD/slurm/%n
SlurmctldPidFile=$PWD/slurm/pid
SlurmdPidFile=$PWD/slurm/%n/pid
MailProg=/bin/true
NodeName=a NodeAddr=127.0.0.1 NodeHostname=localhost Port=7001 CPUs=2 State=IDLE
NodeName=b NodeAddr=127.0.0.1 NodeHostname=localhost Port=7002 CPUs=2 State=IDLE
PartitionName=all Nodes=a,b Default=YES
END
head -c 64 /dev/urandom >slurm/key
/usr/sbin/munged --force --socket="$PWD/slurm/socket" --key-file="$PWD/slurm/key" \
    --pid-file="$PWD/slurm/munge.pid" --log-file="$PWD/slurm/munge.log" --seed-file="$PWD/slurm/seed" 2>slurm/log
/usr/sbin/slurmctld -D >>slurm/log 2>&1 &
until scontrol ping >/dev/null 2>&1 || ((SECONDS > 30)); do sleep 0.1; done
for node in a b; do /usr/sbin/slurmd -D -N $node >>slurm/log 2>&1 & done
until [[ $(sinfo -h -t idle -r -o %D) == 2 ]] || ((SECONDS > 30)); do sleep 0.1; done
timeout 120 "$@"
