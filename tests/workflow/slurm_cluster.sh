#!/usr/bin/env bash
# Start a one-node SLURM cluster that keeps its files in the directory $1. Run this script as root
# under `unshare --net --mount`, so that it has a private loopback interface and leaves the host
# unchanged.
set -euo pipefail
state_directory=$1
host=$(hostname -s)
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name lookups require an address besides 127.0.0.1

mkdir -p "$state_directory"/{etc,state,spool}
mknod "$state_directory/gpu" c 1 3  # a mock GPU device, so that jobs can request one
echo "Name=gpu File=$state_directory/gpu" > "$state_directory/etc/gres.conf"
cat > "$state_directory/etc/slurm.conf" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state_directory/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$state_directory/state
SlurmdSpoolDir=$state_directory/spool
SlurmctldPidFile=$state_directory/slurmctld.pid
SlurmdPidFile=$state_directory/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MinJobAge=1000
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=3 RealMemory=16000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
PartitionName=hidden Nodes=ALL Hidden=YES State=UP
END
# Job steps drop SLURM_CONF, so the config has to be at its default path.
mount --bind "$state_directory/etc" /etc/slurm

(umask 077; head -c 1024 /dev/urandom > "$state_directory/munge.key")
munged --foreground --force --key-file="$state_directory/munge.key" \
    --socket="$state_directory/munge.sock" \
    --pid-file="$state_directory/munge.pid" --seed-file="$state_directory/munge.seed" &
until [ -S "$state_directory/munge.sock" ]; do sleep 0.1; done
slurmctld -D &
slurmd -D &
touch "$state_directory/started"
wait
