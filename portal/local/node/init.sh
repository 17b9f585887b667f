#!/bin/sh
# Process 1 of the node, in new PID, mount, network, IPC and UTS namespaces. When it ends, the kernel ends every
# other process in them and drops their mounts, devices and firewall rules.
#
# It starts in the node's folder. CGROUPS has a line "mount-point cgroup" for each hierarchy. TOOLS and LOGS are
# folders of the host, and PATH leads into the first by its place in the node.
set -eu

if [ $$ != 1 ]; then
    echo "This is the first process of a node. Anywhere else it would change the host's mounts." >&2
    exit 1
fi

join() {
    echo "$CGROUPS" | while read -r _ group; do echo 1 >"$group/$1/cgroup.procs"; done
}

if [ $# = 0 ]; then
    join .
    exec unshare --cgroup /bin/sh "$0" rooted
fi
join daemons

ip link set lo up
ip address add "$ADDRESS/32" dev lo
echo "The network is up."

# From here on the node's files are in /run/node, since the folders they really live in may get covered.
mkdir -p tools logs
mount --bind -o ro "$TOOLS" tools
mount --bind "$LOGS" logs
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/node
mount --no-canonicalize --rbind . /run/node
cd /run/node
for folder in /var/lib /var/log /tmp; do
    mount -t tmpfs -o mode=755 tmpfs "$folder"
done

# A /sys that shows our network devices, and our cgroups as the whole tree.
echo "$CGROUPS" | while read -r place group; do
    mkdir -p "/run/staged$place"
    mount --bind "$group" "/run/staged$place"
done
umount --lazy /sys
mount -t sysfs -o ro sysfs /sys
mountpoint -q /run/staged/sys/fs/cgroup || mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
echo "$CGROUPS" | while read -r place _; do
    mkdir -p "$place"
    mount --move "/run/staged$place" "$place"
done

# Only the network's tunables are ours. The kubelet insists on values for six of the host's, so it is shown those.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for tunable in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp)
    echo "${tunable#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${tunable%=*}"
done
mount -o remount,bind,ro /

daemon() {
    log="logs/$1.log"
    status=0
    "$@" >>"$log" 2>&1 || status=$?
    tail -n 15 "$log"
    echo "$1 stopped with status $status."
    kill 1
}
trap 'exit 1' TERM

daemon containerd --config=containerd.toml &
# Some of the next give up if the API server does not answer at once.
until ss -Hltn "src $ADDRESS:$API_PORT" | grep -q .; do sleep 0.1; done
export KUBECONFIG=/run/node/kubeconfig
daemon kube-proxy --config=kube-proxy.json &
daemon kube-router --kubeconfig=kubeconfig --hostname-override="$NAME" --service-cluster-ip-range="$SERVICE_NETWORK" \
    --run-firewall --run-router=false --run-service-proxy=false --enable-cni=false --health-port=0 &
daemon coredns -conf=Corefile &
daemon traefik --configfile=traefik.yaml &
# "Unsafe" lets its helper pod run as root, to delete any user's files.
daemon local-path-provisioner start --namespace=kube-system --service-account-name=default \
    --allow-unsafe-helper-pod-template &
for archive in images/*.tar; do
    echo "Loading $archive"
    ctr --connect-timeout=120s --namespace=k8s.io images import "$archive"
done
# No pod starts before the firewall.
until iptables -S KUBE-ROUTER-FORWARD >/dev/null 2>&1; do sleep 0.2; done
# With an external provider the kubelet leaves the node's addresses as we wrote them.
daemon kubelet --config=kubelet.json --kubeconfig=kubeconfig --hostname-override="$NAME" \
    --cloud-provider=external &
wait
